#!/usr/bin/env bash
# Cross-builds clprim and runs its tests under an emulator, on a Debian or Ubuntu machine with an x86-64 CPU. Prints
# the result on one line, and all else on stderr. matrix.sh calls this.
#
#   run.sh windows|windows-dll|aarch64
#
#   CLPRIM_DRIVERS     where the targets' libraries go (default: ~/.cache/clprim/drivers)
#   CLPRIM_TEST_AREAS  the test programs to run, such as "scan top_k" (default: see the target's file)
set -euo pipefail
exec 3>&1 >&2

here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
target=${1:?name a target}
system=${target%-dll}
prefix=${CLPRIM_DRIVERS:-${XDG_CACHE_HOME:-$HOME/.cache}/clprim/drivers}/$system
build=$root/build/cross-$target
time_limit=(timeout 1800)

# Defines `triplet`, `packages`, `suffix`, `checks`, `install_target` and `emulate`.
# shellcheck source=/dev/null
source "$here/$system.sh"

install_tools() {
  local as_root=()
  dpkg -s "${packages[@]}" ccache ninja-build >/dev/null 2>&1 && return
  [[ $(id -u) == 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends --no-upgrade "${packages[@]}" ccache ninja-build
}

# The host lends its header-only packages, by links. Their own CMake files would lead to all of its /usr/include.
install_libraries() {
  mkdir -p "$prefix"/usr/{include,lib}
  [[ -e $prefix/installed ]] || install_target
  ln -sfn /usr/include/{CL,CLI,boost,doctest,nlohmann} "$prefix/usr/include"
  for package in CLI11 doctest nlohmann_json; do
    echo "add_library($package::$package INTERFACE IMPORTED)" >"$prefix/usr/${package}Config.cmake"
  done
  touch "$prefix/installed"
}

build_programs() {
  local shared=OFF
  [[ $target != *-dll ]] || shared=ON
  cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING --toolchain "$here/toolchain.cmake" -DTRIPLET="$triplet" \
    -DCMAKE_FIND_ROOT_PATH="$prefix/usr" -DBUILD_SHARED_LIBS=$shared -DCLPRIM_WERROR=ON -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${checks[@]%% *}" -- -k 0
}

if [[ -n ${CLPRIM_TEST_AREAS:-} ]]; then
  read -ra areas <<<"$CLPRIM_TEST_AREAS"
  checks=("${areas[@]/#/test_}")
fi
install_tools
install_libraries
build_programs

rm -rf "$build/logs"
mkdir "$build/logs"
failed=()
for check in "${checks[@]}"; do
  read -r program arguments <<<"$check"
  echo "$target: $check"
  if [[ $target == *-dll && $program == test_docs ]]; then # The tests could also find the operations in their own objects.
    grep -q libclprim.dll "$build/bin/$program$suffix" || failed+=("$program without the DLL")
  fi
  # shellcheck disable=SC2086
  CLPRIM_TEST_SMALL=1 emulate "$build/bin/$program$suffix" $arguments >"$build/logs/$program.log" 2>&1 ||
    failed+=("$program")
  if [[ $program == manual_* ]]; then
    grep -qF -- "$(sed -n 's|.*// Prints ||p' "$root/docs/${program#manual_}.md")" "$build/logs/$program.log" ||
      failed+=("$program's output")
  fi
done

device=$(sed -n '/^Device: /{s///;s/\r//;p;q}' "$build/logs/${checks[0]%% *}.log")
if ((${#failed[@]} > 0)); then
  echo "FAILED: ${failed[*]}; see $build/logs" >&3
else
  echo "ok: ${#checks[@]} programs, $(cat "$build"/logs/*.log | grep -c SKIPPED) cases skipped, on $device" >&3
fi
