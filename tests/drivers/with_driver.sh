#!/usr/bin/env bash
# Runs a command with one OpenCL driver, and no other, in view. Exits with 77 if that driver is not installed.
#
#   with_driver.sh pocl|pocl-7.1|intel|oclgrind|rusticl|nvidia COMMAND...
#
# matrix.sh installs the drivers, those of them that are not the system's own under CLPRIM_DRIVERS.
set -euo pipefail

driver=${1:?name a driver}
shift
prefix=${CLPRIM_DRIVERS:-${XDG_CACHE_HOME:-$HOME/.cache}/clprim/drivers}/$driver
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset OCL_ICD_FILENAMES CLPRIM_DEVICE
export OCL_ICD_VENDORS=$scratch/

missing() {
  echo "SKIPPED: the driver $driver is not installed"
  exit 77
}

use_icd() { cp "$@" "$scratch/" 2>/dev/null || missing; }
use_libraries() { export LD_LIBRARY_PATH=$1${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}; }

case $driver in
  pocl | nvidia)
    use_icd "/etc/OpenCL/vendors/$driver.icd"
    ;;
  pocl-*)
    use_icd "$prefix"/etc/OpenCL/vendors/pocl.icd
    export PATH=$prefix/bin:$PATH # For its linker.
    ;;
  intel)
    use_icd "$prefix"/etc/OpenCL/vendors/intel*.icd
    use_libraries "$prefix/lib"
    ;;
  rusticl)
    use_icd "$prefix"/etc/OpenCL/vendors/rusticl.icd
    use_libraries "$prefix/usr/lib/$(uname -m)-linux-gnu"
    export LP_CL=1 RUSTICL_ENABLE=llvmpipe
    ;;
  oclgrind)
    command -v oclgrind >/dev/null || missing
    # Findings leave the exit status alone, and each new context starts a log file afresh: so the log is a pipe.
    oclgrind --data-races --max-errors 10 --log /dev/fd/3 "$@" 3>&1 >&4 | cat >"$scratch/findings" || status=$?
    if [[ -s $scratch/findings ]]; then
      echo "Oclgrind's findings:"
      cat "$scratch/findings"
      exit 1
    fi
    exit "${status:-0}"
    ;;
  *)
    echo "with_driver.sh: no driver is named $driver" >&2
    exit 2
    ;;
esac 4>&1
"$@"
