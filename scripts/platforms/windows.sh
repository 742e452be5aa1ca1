# Sourced by scripts/cross. Builds the command and the C library with MinGW, and tests them under Wine.
# shellcheck shell=bash disable=SC2154

windows_selection=(-p lariat-cli -p lariat-c --no-default-features --features "litert,voice,whisper")

windows_toolchain() {
  # The other flavour of MinGW has no std::thread.
  has x86_64-w64-mingw32-g++-posix || install_packages {gcc,g++}-mingw-w64-x86-64-posix
  export CARGO_TARGET_DIR=$target/windows
  use_rust_with_sources x86_64-pc-windows-gnu
  # llama.cpp's crate builds in this folder, or else in one that it names C:\Temp.
  export TEMP=$CARGO_TARGET_DIR CMAKE_TOOLCHAIN_FILE=$repository/packaging/windows.cmake
  # libclang does not know where MinGW keeps its headers.
  BINDGEN_EXTRA_CLANG_ARGS_x86_64_pc_windows_gnu=$(x86_64-w64-mingw32-g++ -E -v -x c++ /dev/null 2>&1 |
    sed -n '/^#include </,/^End/s/^ /-isystem/p' | xargs)
  export BINDGEN_EXTRA_CLANG_ARGS_x86_64_pc_windows_gnu
  local library flags=()
  for library in libstdc++.a libwinpthread.a; do
    flags+=("-Lnative=$(dirname "$(x86_64-w64-mingw32-g++ -print-file-name=$library)")")
  done
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS=${flags[*]}
}

windows_build() (
  local dist=$target/dist/windows
  windows_toolchain
  cross_cargo build "${windows_selection[@]}"
  rm -rf "$dist"
  mkdir -p "$dist"
  cp "$built"/{lariat.exe,lariat_c.dll,liblariat_c.dll.a} crates/lariat-c/include/lariat.h LICENSE-* "$dist"
  x86_64-w64-mingw32-strip "$dist"/{lariat.exe,lariat_c.dll}
  python3 packaging/notices.py "${windows_selection[@]}" --target "$triple" >"$dist/THIRD-PARTY.txt"
)

windows_check() (
  windows_toolchain
  # On this target that lint also fires where the initializer is `const`.
  cross_cargo clippy "${windows_selection[@]}" -- -D warnings -A clippy::missing_const_for_thread_local
)

windows_test() {
  has wine || install_packages wine wine64
  use_client_python
  CARGO_TARGET_DIR=$target build_for_development
  "$target/debug/examples/test_models" "$target/clients/models"
  LARIAT_TARGET=$target PYTHONPATH=bindings/browser "$python" -m pytest crates/lariat-cli/tests/wine "$@"
}

windows() {
  case ${1:-} in
    "") windows_build; windows_test "${@:2}"; windows_check ;;
    build | check | test) "windows_$1" "${@:2}" ;;
    *) fail "usage: scripts/cross windows [build | check | test [ARGS]]" ;;
  esac
}
