# Linux on 64-bit Arm, for run.sh: run by QEMU on Debian's arm64 PoCL, which compiles the kernels for Arm too.
triplet=aarch64-linux-gnu
packages=(g++-aarch64-linux-gnu qemu-user)
suffix=

# A short set, since each kernel is built by an emulated compiler: the program of each operation's page, and the
# host's arithmetic, where `char` is unsigned.
checks=(compaction test_quant released_c_binary)
checks+=(manual_{scan,sort,records,histogram,search_sorted,top_k,sample,knn,matmul,weights})

# Unpacks PoCL and all that it needs. apt keeps its state in the prefix, so the host gains no second architecture.
install_target() {
  local state=$prefix/apt package
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$state" -o Dir::State::status=/dev/null -o Dir::Cache="$state")
  mkdir -p "$state"/{lists,archives}/partial
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends pocl-opencl-icd ocl-icd-opencl-dev
  for package in "$state"/archives/*.deb; do dpkg -x "$package" "$prefix/root"; done
  ln -sf "$prefix/root/usr/lib/$triplet/libOpenCL.so" "$prefix/usr/lib"
  rm -r "$state"
}

# PoCL finds its files from its library's true path. It starts a linker, which must be a program of the host:
# COMPILER_PATH leads to the cross one, and LIBRARY_PATH to its libraries.
emulate() {
  env -u OCL_ICD_FILENAMES -u CLPRIM_DEVICE OCL_ICD_VENDORS="$prefix/root/etc/OpenCL/vendors" \
    COMPILER_PATH="/usr/$triplet/bin" LIBRARY_PATH="$(printf '%s:' /usr/lib/gcc-cross/$triplet/*)/usr/$triplet/lib" \
    "${time_limit[@]}" qemu-aarch64 -cpu neoverse-n1 -L "$prefix/root" \
    -E LD_LIBRARY_PATH="$prefix/root/usr/lib/$triplet" "$@"
}
