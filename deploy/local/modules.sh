#!/usr/bin/env bash
# Builds WebAssembly modules. Each argument is one step:
#
#   plugins   plugins/*            -> target/plugins/<name>.wasm
#   guests    host/tests/guests/*  -> target/guests/<name>.wasm
#   lint      clippy on all of them and the SDK, for the wasm target
set -euo pipefail
shopt -s nullglob

cd "$(dirname "$0")/../.."
toolchain=$(deploy/local/tools.sh wasm)
PATH=$toolchain:$PATH
target=wasm32-unknown-unknown
flags=(--target "$target" --target-dir target/wasm)

package() { sed -n 's/^name = "\(.*\)"$/\1/p' "$1" | head -n 1; }

# build SOURCES OUTPUT
build() {
  local manifest name built output packages=()
  for manifest in "$1"/*/Cargo.toml; do packages+=(-p "$(package "$manifest")"); done
  [[ ${#packages[@]} != 0 ]] || { echo "error: no crates in $1" >&2; exit 1; }
  cargo build --profile plugin "${flags[@]}" "${packages[@]}"
  mkdir -p "$2"
  for manifest in "$1"/*/Cargo.toml; do
    name=$(package "$manifest")
    built=target/wasm/$target/plugin/${name//-/_}.wasm
    output=$2/$(basename "$(dirname "$manifest")").wasm
    # By rename, since another test run may be reading it.
    cp "$built" "$output.$$"
    mv "$output.$$" "$output"
  done
}

for step in "${@:-usage}"; do
  case $step in
    plugins) build plugins target/plugins ;;
    guests) build host/tests/guests target/guests ;;
    lint) cargo clippy --locked --workspace --exclude wadmit --exclude wadmit-bench "${flags[@]}" -- -D warnings ;;
    *) echo "usage: $0 plugins|guests|lint..." >&2 && exit 2 ;;
  esac
done
