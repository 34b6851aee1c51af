#!/usr/bin/env bash
# The steps of the tests that use clprim from outside. CMakeLists.txt gives their order and their environment.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source_dir=$(cd "$here/../.." && pwd)
work=$BUILD_DIR/package
mkdir -p "$work"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# build_and_run PROJECT BUILD_FOLDER CMAKE_ARGUMENTS...
build_and_run() {
  cmake -S "$here/$1" -B "$2" "${@:3}"
  cmake --build "$2"
  ctest --test-dir "$2" --output-on-failure --no-tests=error
}

# move_to LINKAGE: the prefix must work where it was never installed, and name no place that it came from.
move_to() {
  rm -rf "${work:?}/$1"
  mv "$work/$1-first-place" "$work/$1"
  if grep -rlIF -e "$source_dir" -e "$BUILD_DIR" "$work/$1"; then fail "these installed files hold absolute paths"; fi
}

install_this_build() {
  local prefix=$work/$1-first-place
  rm -rf "$prefix"
  checkout=$(mktemp -d) # Where the build has the name that the manual gives it.
  trap 'rm -rf "$checkout"' EXIT
  mkdir "$checkout/build"
  ln -s "$BUILD_DIR" "$checkout/build/release"
  (cd "$checkout" && cmake --install build/release --prefix "$prefix")
  move_to "$1"
}

# The sources as they are now, committed or not, in a repository of their own.
make_repository() {
  unset "${!GIT_@}"
  export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
  mkdir -p "$1"
  cp -R "$source_dir"/{CMakeLists.txt,include,src,cl} "$1"
  git -C "$1" init --quiet --initial-branch=main
  git -C "$1" add .
  git -C "$1" -c user.name=test -c user.email=test@example.invalid commit --quiet --message="The sources"
}

# Compiles the library once, unoptimised. Both routes put its sources and objects in the same folders, so the second
# has only to show that it configures, links and installs.
build_as_subproject() {
  local tree=$work/subproject prefix=$work/$1-first-place shared=OFF
  if [[ $1 == shared ]]; then shared=ON; fi
  rm -rf "$tree" "$prefix"
  make_repository "$tree/repository"

  build_and_run subproject "$tree" -DBUILD_SHARED_LIBS=$shared -DFETCHCONTENT_BASE_DIR="$tree" \
    -DCLPRIM_URL="file://$tree/repository"
  cmake --install "$tree" --prefix "$prefix"
  if [[ -e $prefix ]]; then fail "as a subproject, clprim installs itself unasked"; fi

  rm -r "$tree/app" "$tree/CMakeCache.txt"
  build_and_run subproject "$tree" -DBUILD_SHARED_LIBS=$shared -DCLPRIM_FOLDER="$tree/clprim-src" -DCLPRIM_INSTALL=ON \
    -DCMAKE_INSTALL_LIBDIR="$LIBDIR"
  cmake --install "$tree" --prefix "$prefix"
  move_to "$1"
  rm -rf "$tree" # The installed library must need nothing from it.
}

use_installed() {
  rm -rf "$work/$1-consumer"
  build_and_run installed "$work/$1-consumer" -DCMAKE_PREFIX_PATH="$work/$1" -DLINKAGE="$1" -DVERSION="$VERSION"
}

choose_loader() {
  for origin in parent package; do
    rm -rf "$work/loader"
    cmake -S "$here/loader" -B "$work/loader" -DCMAKE_PREFIX_PATH="$work/$1" -DEXPECTED=$origin
  done
}

"$@"
