# Sourced by the other scripts. Installs what the build needs and is missing, saying so.
# shellcheck shell=bash

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=${CARGO_TARGET_DIR:-$repository/target}

# shellcheck disable=SC2034
library_suffix=$([[ $(uname) == Darwin ]] && echo dylib || echo so)

has() { command -v "$1" >/dev/null 2>&1; }

fail() {
  echo "error: $*" >&2
  exit 1
}

# usage: install_packages NAME...
install_packages() {
  [[ $# -gt 0 ]] || return 0
  echo "Installing what is missing: $*" >&2
  if [[ $(uname) == Darwin ]] && has brew; then
    brew install "$@" >&2 </dev/null
  elif has apt-get; then
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    [[ $EUID -eq 0 ]] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq >&2 </dev/null
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" >&2 </dev/null
  else
    fail "found neither apt-get nor Homebrew. Install these, or their equivalents, and try again: $*"
  fi
}

# usage: conda_install FOLDER PACKAGE...
conda_install() {
  has micromamba || fail "this needs micromamba: https://mamba.readthedocs.io"
  local verb=install
  [[ -d $1/conda-meta ]] || verb=create
  micromamba $verb --yes --quiet --override-channels --channel conda-forge --prefix "$@" >&2
}

# usage: build_for_development TARGET_FLAGS...
# Builds with the profile and the features of `cargo test --workspace`, so that no dependency is
# compiled twice. Naming an example is what turns the tests' features on.
build_for_development() {
  cargo build --manifest-path "$repository/Cargo.toml" --workspace --locked --example test_models "$@"
}

has_libclang() {
  [[ -n ${LIBCLANG_PATH:-} ]] || compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null ||
    compgen -G '/usr/lib*/libclang.so*' >/dev/null
}

has cargo || fail "Rust is not installed. Get it from https://rustup.rs"

missing=()
has cmake || missing+=(cmake)
if [[ $(uname) == Darwin ]]; then
  if ! xcode-select -p >/dev/null 2>&1; then
    xcode-select --install
    fail "Apple's command line tools are being installed. Run this again when that has finished."
  fi
else
  { has c++ && has make; } || missing+=(build-essential)
  has_libclang || missing+=(libclang-dev)
  [[ -d /etc/ssl/certs ]] || missing+=(ca-certificates)
fi
install_packages ${missing[@]+"${missing[@]}"}

# Lets ccache, where it is installed, share llama.cpp's objects between checkouts.
export CCACHE_BASEDIR=$repository CCACHE_NOHASHDIR=1

if [[ ! -d $target/llama-cmake-cache ]]; then
  echo "The first build compiles llama.cpp, which takes about 20 minutes of CPU time." >&2
fi
