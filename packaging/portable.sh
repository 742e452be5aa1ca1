# Sourced by scripts/release. Sets the environment of a build that runs on other machines.
# shellcheck shell=bash disable=SC2154

host=$(rustc --print host-tuple)
# A folder of its own, since llama.cpp's build cache does not notice a change of instructions.
export CARGO_TARGET_DIR=$target/portable
[[ $host != x86_64-* ]] || export CMAKE_TOOLCHAIN_FILE=$repository/packaging/portable.cmake
# These could tune the build to this machine. The empty one overrides RUSTFLAGS and cargo's config.
unset CFLAGS CXXFLAGS
export CARGO_ENCODED_RUSTFLAGS=""
export CARGO_PROFILE_RELEASE_STRIP=symbols

if [[ $host == *-linux-gnu ]]; then
  # A program needs the glibc that it was linked against, so this compiler brings an old one.
  machine=${host%%-*}
  toolchain=$target/tools/glibc-2.17
  conda_install "$toolchain" "gxx_linux-${machine/x86_/}=13" "sysroot_linux-${machine/x86_/}=2.17" patchelf
  export CC=$toolchain/bin/$machine-conda-linux-gnu-gcc CXX=$toolchain/bin/$machine-conda-linux-gnu-g++
  export "CARGO_TARGET_$(tr a-z- A-Z_ <<<"$host")_LINKER=$CC"
  # The linker takes the first folder that has the library, and in this one it is only static.
  static_cxx=$toolchain/static-cxx
  mkdir -p "$static_cxx"
  cp "$("$CXX" -print-file-name=libstdc++.a)" "$static_cxx"
  CARGO_ENCODED_RUSTFLAGS=-Lnative=$static_cxx
elif [[ $host == *-apple-* ]]; then
  export MACOSX_DEPLOYMENT_TARGET=13.0
fi
