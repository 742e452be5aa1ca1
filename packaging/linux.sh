# Sourced by scripts/release on Linux, after portable.sh. Finishes and checks what was linked.
# shellcheck shell=bash disable=SC2154

# usage: finish_binary FILE
finish_binary() {
  # The compiler puts its own folder into the search path.
  "$toolchain/bin/patchelf" --remove-rpath "$1"
  local newest
  newest=$(objdump -T "$1" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1)
  [[ $(printf '%s\n' "$newest" GLIBC_2.17 | sort -V | tail -1) == GLIBC_2.17 ]] || fail "$1 needs $newest"
  ! objdump -p "$1" | grep NEEDED | grep -Ev 'lib(c|m|dl|rt|pthread|gcc_s)\.so|ld-linux' || fail "$1 needs those libraries"
  ! nm -D --defined-only "$1" | grep -Ei 'ggml|gguf|llama|mtmd| _Z' || fail "$1 exports those symbols"
}

# usage: static_library FROM TO
# Links FROM and its C++ library into one object that shows only `lariat_*`, so that a program can
# have another llama.cpp or another Rust library beside it.
static_library() {
  local object=$CARGO_TARGET_DIR/lariat.o tools=${CC%gcc} wanted
  mapfile -t wanted < <(grep -o 'lariat_[a-z_]*(' crates/lariat-c/include/lariat.h | sed 's/^/--undefined=/; s/($//')
  "${tools}ld" --relocatable --gc-sections --force-group-allocation "${wanted[@]}" -o "$object" "$1" "$static_cxx/libstdc++.a"
  "${tools}objcopy" --remove-section='.llvm*' --strip-debug "$object"
  # A symbol that C++ marks as unique can be made local only once it is weak.
  nm "$object" | awk '$2 == "u" { print $3 }' >"$object.unique"
  "${tools}objcopy" --weaken-symbols="$object.unique" "$object"
  "${tools}objcopy" --wildcard --keep-global-symbol='lariat_*' "$object"
  ! nm --extern-only --defined-only "$object" | grep -v ' lariat_' || fail "the static library exports those symbols"
  "${tools}ar" rcsD "$2" "$object"
}
