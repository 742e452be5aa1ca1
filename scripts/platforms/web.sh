# Sourced by scripts/cross. Builds the npm package's WebAssembly modules, and tests them in a browser.
# shellcheck shell=bash disable=SC2154

web_toolchain() {
  local emscripten=$target/tools/emscripten
  # bindgen needs a libclang that is as new as emscripten's C++ headers.
  conda_install "$emscripten" emscripten=4.0.9 libclang=21
  # The version that comes with it lacks an option that it passes.
  export EM_BINARYEN_ROOT=$target/tools/binaryen
  conda_install "$EM_BINARYEN_ROOT" binaryen=121
  export CARGO_TARGET_DIR=$target/web
  use_rust_with_sources wasm32-unknown-emscripten --config packaging/web/profile.toml
  # llama.cpp's crate expects the layout of the official SDK.
  export EMSDK=$target/tools/emsdk
  mkdir -p "$EMSDK/upstream"
  ln -sfn "$emscripten/lib/emscripten-4.0.9" "$EMSDK/upstream/emscripten"
  export PATH=$EMSDK/upstream/emscripten:$PATH LIBCLANG_PATH=$emscripten/lib
  export CMAKE=$repository/packaging/web/cmake
  # Without the second, a C++ `catch` is dropped, and the module aborts in its place.
  export EMCC_CFLAGS="-msimd128 -fwasm-exceptions -pthread"
  export CARGO_TARGET_WASM32_UNKNOWN_EMSCRIPTEN_RUSTFLAGS=-Ctarget-feature=+atomics,+bulk-memory,+simd128
}

web_build() (
  local name modules=$target/web/modules dist=$target/dist/web selection=(-p lariat-web --features modules)
  web_toolchain
  cross_cargo build "${selection[@]}"
  rm -rf "$modules" "$dist"
  mkdir -p "$modules" "$dist/lariat"
  cp "$built"/{chat,speech,transcription}.js crates/lariat-media/silero/*.safetensors "$modules"
  for name in chat speech transcription; do
    # Higher levels take minutes, and give files that compress no better.
    "$EM_BINARYEN_ROOT/bin/wasm-opt" -O1 --detect-features "$built/$name.wasm" -o "$modules/$name.wasm"
  done
  python3 packaging/notices.py "${selection[@]}" --target "$triple" >"$modules/THIRD-PARTY.txt"
  CARGO_TARGET_DIR=$target scripts/bindings pack-web "$dist"
  tar -C "$dist/lariat" --strip-components=1 -xzf "$dist"/lariat-*.tgz
  cp bindings/javascript/demo/{index.html,demo.js,serve.mjs} "$dist"
  echo "To try it: node $dist/serve.mjs"
)

# The linter on the code that only this target has, and the kernels against their references.
web_check() (
  web_toolchain
  cross_cargo clippy -p lariat-web --features modules -- -D warnings
  EMCC_CFLAGS+=" -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sPTHREAD_POOL_SIZE=12 -sSTACK_SIZE=2MB -sEXIT_RUNTIME -O1" \
    CARGO_TARGET_WASM32_UNKNOWN_EMSCRIPTEN_RUNNER=node cross_cargo test -p lariat-kernels --lib
)

web_tools() {
  export LARIAT_TARGET=$target
  [[ -n ${CHROMIUM:-} ]] || has chromium || install_packages chromium fonts-dejavu-core
  use_client_python
  mkdir -p "$target/tools/browser"
  cp bindings/browser/package.json "$target/tools/browser"
  npm install --prefix "$target/tools/browser" --silent --no-audit --no-fund --ignore-scripts
  CARGO_TARGET_DIR=$target build_for_development --lib --bin lariat
  "$target/debug/examples/test_models" "$target/clients/models"
}

web_test() {
  web_tools
  PYTHONPATH=bindings/tests "$python" -m pytest --rootdir bindings/browser --config-file /dev/null \
    -q -p no:cacheprovider bindings/browser "$@"
}

web_benchmark() {
  web_tools
  "$python" bindings/browser/benchmark.py "$@"
}

web() {
  case ${1:-} in
    "") web_build; web_test "${@:2}"; web_check ;;
    build | check | test | benchmark) "web_$1" "${@:2}" ;;
    *) fail "usage: scripts/cross web [build | check | test [ARGS] | benchmark MODEL]" ;;
  esac
}
