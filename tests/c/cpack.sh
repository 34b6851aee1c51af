#!/usr/bin/env bash
# Usage: cpack.sh BUILD_DIR LIBDIR. Makes both packages, unpacks them, and builds the C example from one.
source "$(dirname "$0")/common.sh"
need cpack dpkg-deb tar

mkdir build
ln -s "$1" build/release
cpack --config build/release/CPackConfig.cmake -B dist

mkdir tarball
tar -xf dist/clprim-*.tar.gz -C tarball --strip-components=1
dpkg-deb --extract dist/libclprim-dev_*.deb deb
dpkg-deb --field dist/libclprim-dev_*.deb Depends | grep opencl
diff <(cd tarball && find . | sort) <(cd deb/usr && find . | sort)
diff -r "$root/include" deb/usr/include
bash "$here/example.sh" "$PWD/deb/usr" "$2"
