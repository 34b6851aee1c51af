#!/usr/bin/env bash
# Usage: example.sh PREFIX LIBDIR. Builds and runs examples/c against an installed package, in both ways.
source "$(dirname "$0")/common.sh"
need cc pkg-config
prefix=$1
export PKG_CONFIG_PATH=$prefix/$2/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
export LD_LIBRARY_PATH=$prefix/$2${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export CFLAGS="${CFLAGS:-} -std=c99 -pedantic-errors -Wall -Wextra -Werror"
cp -r "$root/examples/c/." .

# shellcheck disable=SC2086
cc() { command cc $CFLAGS "$@"; }

# The flags lead into this prefix, and not to where it was first installed.
[[ $(pkg-config --variable=includedir clprim)/clprim -ef $prefix/include/clprim ]]
# shellcheck disable=SC2046
cc best_scores.c $(pkg-config --cflags --libs clprim) -o best_scores
./best_scores

cmake -B build -DCMAKE_PREFIX_PATH="$prefix"
cmake --build build
build/best_scores
