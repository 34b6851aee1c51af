#!/usr/bin/env bash
# Installs independent OpenCL drivers, runs the device tests on each with the best and the portable kernels, then the
# small examples, and prints a table. Also installs compilers for GPUs that are not here, and runs cross_compile.py. Fails
# if a check fails or a tool cannot be had. `./run.sh drivers` builds the tests, then runs this.
#
#   matrix.sh [DRIVER...]    Default: pocl pocl-7.1 intel oclgrind rusticl, nvidia where it is installed, and every target.
#                            pocl-VERSION is any PoCL of conda-forge, such as pocl-5.0.
#                            A target is one of cross_compile.py's, such as sm_86, gfx1100 or dg2.
#                            windows, windows-dll and aarch64, also in the default, are builds of cross/run.sh.
#
#   CLPRIM_BUILD       a build folder with the target device_tests built (default: build/release)
#   CLPRIM_DRIVERS     where private drivers go (default: ~/.cache/clprim/drivers)
#   CLPRIM_TEST_AREAS  the test programs to run, such as "sweep top_k" (default: all that need a device)
#   CLPRIM_TEST_SMALL  1 for the small sizes everywhere, as Oclgrind always has them, and a cover of the variants
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
export CLPRIM_DRIVERS=${CLPRIM_DRIVERS:-${XDG_CACHE_HOME:-$HOME/.cache}/clprim/drivers}
program_seconds=1800
examples=(compaction group_by particles pipeline)

apt_install() {
  echo "Installing through apt: $*"
  local as_root=()
  [[ $(id -u) == 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq --no-install-recommends --no-upgrade "$@"
}

conda_install() {
  local tool
  if ! tool=$(type -P micromamba || type -P mamba || type -P conda); then
    echo "$1 comes from conda-forge: install micromamba, mamba or conda first" >&2
    return 1
  fi
  echo "Installing from conda-forge into $CLPRIM_DRIVERS/$1: $2"
  "$tool" create -q -y -p "$CLPRIM_DRIVERS/$1" --override-channels -c conda-forge "$2"
}

# Installed system-wide, Mesa would add platforms to every program's list. So only what it depends on is.
unpack_rusticl() {
  local needs
  apt-cache show mesa-opencl-icd >/dev/null 2>&1 || apt_install ocl-icd-libopencl1 || return # Fetches apt's lists.
  mapfile -t needs < <(apt-cache depends mesa-opencl-icd | awk '$1 == "Depends:" && $2 !~ /^</ { print $2 }')
  dpkg -s "${needs[@]}" >/dev/null 2>&1 || apt_install "${needs[@]}" || return
  echo "Unpacking mesa-opencl-icd into $CLPRIM_DRIVERS/rusticl"
  mkdir -p "$CLPRIM_DRIVERS/rusticl"
  (cd "$CLPRIM_DRIVERS/rusticl" && apt-get download -qq mesa-opencl-icd && dpkg -x ./*.deb . && rm ./*.deb)
}

# Only Debian's unstable suite has an ocloc that knows current cards. It is unpacked with its own C library.
unpack_ocloc() (
  local keyring=/usr/share/keyrings/debian-archive-keyring.gpg package
  [[ -e $keyring ]] || apt_install debian-archive-keyring || return
  echo "Unpacking intel-ocloc into $CLPRIM_DRIVERS/ocloc"
  mkdir -p "$CLPRIM_DRIVERS/ocloc/apt/lists/partial" && cd "$CLPRIM_DRIVERS/ocloc/apt" || return
  echo "deb [signed-by=$keyring] http://deb.debian.org/debian sid main" >sources.list
  local apt=(apt-get -qq -oAPT::Sandbox::User=root -oDir::Etc::SourceList="$PWD/sources.list"
    -oDir::Etc::SourceParts=/dev/null -oDir::State::Lists="$PWD/lists" -oDir::State::status=/dev/null -oDir::Cache="$PWD")
  "${apt[@]}" update && "${apt[@]}" download intel-ocloc libigc2 libigdfcl2 libc6 libstdc++6 libgcc-s1 zlib1g || return
  for package in ./*.deb; do dpkg -x "$package" .. || return; done
  cd .. && rm -r apt
)

install_compiler() {
  case $1 in
    sm_*)
      [[ -e /usr/lib/clc/nvptx64--nvidiacl.bc ]] && type -P clang-15 >/dev/null || apt_install clang-15 libclc-15
      [[ -d $CLPRIM_DRIVERS/ptxas ]] ||
        python3 -m pip install --quiet --target "$CLPRIM_DRIVERS/ptxas" nvidia-cuda-nvcc-cu12==12.9.86
      ;;
    gfx*)
      type -P clang-22 >/dev/null || apt_install clang-22
      [[ -d $CLPRIM_DRIVERS/rocm ]] || conda_install rocm rocm-device-libs
      ;;
    *) [[ -d $CLPRIM_DRIVERS/ocloc/usr ]] || unpack_ocloc ;;
  esac
}

is_installed() { "$here/with_driver.sh" "$1" true >/dev/null; }

install() {
  case $1 in
    pocl) apt_install pocl-opencl-icd ;;
    oclgrind) apt_install oclgrind ;;
    pocl-*) conda_install "$1" "pocl-cpu=${1#pocl-}" ;;
    intel) conda_install intel intel-opencl-rt ;;
    rusticl) unpack_rusticl ;;
    *) return 1 ;;
  esac
}

# Prints one cell of the table, and keeps the program's output in a log.
run_area() {
  local driver=$1 kernels=$2 area=$3 small=${CLPRIM_TEST_SMALL:-0} status=0
  local log=$logs/$driver.$kernels.$area.log
  [[ $driver != oclgrind ]] || small=1
  echo "$driver, $kernels kernels: $area" >&2
  CLPRIM_KERNELS=$kernels CLPRIM_TEST_SMALL=$small \
    "$here/with_driver.sh" "$driver" timeout "$program_seconds" "$build/bin/test_$area" >"$log" 2>&1 || status=$?
  case $status in
    0) awk '/SKIPPED/ { skips++ } END { print skips ? "ok, " skips " skipped" : "ok" }' "$log" ;;
    124) echo "FAILED: hung" ;;
    *) echo FAILED ;;
  esac
}

# Their own kernels must build everywhere too. On Oclgrind they would take too long.
run_examples() {
  local driver=$1 kernels=$2 example
  if [[ $driver == oclgrind || $kernels != best ]]; then
    echo -
    return
  fi
  for example in "${examples[@]}"; do
    if ! "$here/with_driver.sh" "$driver" timeout "$program_seconds" "$build/bin/$example" \
      >"$logs/$driver.$example.log" 2>&1; then
      echo FAILED
      return
    fi
  done
  echo ok
}

row() {
  printf '%-10s' "$1" "$2"
  printf '%-16s' "${@:3}"
}

drivers=() targets=() systems=()
for name in "$@"; do
  case $name in
    sm_* | gfx* | dg2 | bmg) targets+=("$name") ;;
    windows | windows-dll | aarch64) systems+=("$name") ;;
    *) drivers+=("$name") ;;
  esac
done
if [[ $# == 0 ]]; then
  drivers=(pocl pocl-7.1 intel oclgrind rusticl)
  if is_installed nvidia; then drivers+=(nvidia); fi
  if [[ $(uname -m) == x86_64 ]]; then systems=(windows windows-dll aarch64); fi
fi

build=${CLPRIM_BUILD:-$root/build/release}
read -ra areas <<<"${CLPRIM_TEST_AREAS:-$(cat "$build/tests/drivers/areas.txt")}"
logs=$build/driver-logs
mkdir -p "$logs"

table=()
if ((${#drivers[@]} > 0)); then table+=("$(row driver kernels "${areas[@]}" examples device)"); fi
for driver in "${drivers[@]}"; do
  if ! is_installed "$driver" && ! { install "$driver" && is_installed "$driver"; }; then
    table+=("$(row "$driver" - "FAILED: not installed")")
    continue
  fi
  kernel_choices=(best portable)
  # These take the CPU shape unless told otherwise, and only the GPU shape uses sub-groups.
  if [[ $driver == pocl* || $driver == intel ]]; then kernel_choices+=(gpu); fi
  if [[ $driver == oclgrind ]]; then kernel_choices+=(local16k); fi
  for kernels in "${kernel_choices[@]}"; do
    cells=()
    for area in "${areas[@]}"; do cells+=("$(run_area "$driver" "$kernels" "$area")"); done
    device=$(sed -n '/^Device: /{s///p;q}' "$logs/$driver.$kernels.${areas[0]}.log")
    table+=("$(row "$driver" "$kernels" "${cells[@]}" "$(run_examples "$driver" "$kernels")" "$device")")
  done
done

for system in "${systems[@]}"; do
  table+=("$(printf '%-20s' "$system")$("$here/cross/run.sh" "$system" || echo "FAILED: not installed, or not built")")
done

if [[ $# == 0 || ${#targets[@]} != 0 ]]; then
  for target in ${targets[*]:-sm_90 gfx1100 dg2}; do install_compiler "$target" || true; done
  if [[ ${CLPRIM_TEST_SMALL:-0} == 1 ]]; then targets+=(--cover); fi
  echo "Compiling for other GPUs" >&2
  CLPRIM_REQUIRE_TOOLS=1 "$here/cross_compile.py" "$build/bin/kernel_variants" "${targets[@]}" >"$logs/compilers.log" 2>&1 ||
    table+=("" "FAILED: see compilers.log")
  table+=("" "$(grep ' variants ' "$logs/compilers.log" || true)")
fi

printf '%s\n' "" "${table[@]}" "" "The logs are in $logs"
[[ ${table[*]} != *FAILED* ]]
