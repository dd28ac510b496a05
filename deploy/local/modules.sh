#!/usr/bin/env bash
# Builds WebAssembly modules. Each argument is one step:
#
#   plugins   plugins/*              -> target/plugins/<name>.wasm
#   guests    host/tests/guests/*    -> target/guests/<name>.wasm
#   plugins/NAME, guests/NAME   only that one
#   policies  host/tests/policies/*  -> target/policies/<name>.wasm (for Kubewarden's ABI)
#   policies-release   the benchmark's policy, optimised -> target/policies-release/typed-pod.wasm
#   lint      clippy on the plugins, the guests and the SDK, for the wasm target
#   lint-policies      the format and lints of the policies
set -euo pipefail
shopt -s nullglob

cd "$(dirname "$0")/../.."
toolchain=$(deploy/local/tools.sh wasm)
PATH=$toolchain:$PATH
target=wasm32-unknown-unknown
flags=(--target "$target" --target-dir target/wasm)
policies=host/tests/policies

package() { sed -n 's/^name = "\(.*\)"$/\1/p' "$1" | head -n 1; }

# place BUILT OUTPUT, by rename, since another test run may be reading it.
place() {
  mkdir -p "$(dirname "$2")"
  cp "$1" "$2.$$"
  mv "$2.$$" "$2"
}

# choose MANIFEST...: sets `packages` to cargo's flags for those crates.
choose() {
  local manifest
  packages=()
  for manifest; do packages+=(-p "$(package "$manifest")"); done
}

# build OUTPUT MANIFEST...
build() {
  local manifest name packages
  [[ -f ${2:-} ]] || { echo "error: no crates for $step" >&2; exit 1; }
  choose "${@:2}"
  cargo build --locked --profile plugin "${flags[@]}" "${packages[@]}"
  for manifest in "${@:2}"; do
    name=$(package "$manifest")
    place "target/wasm/$target/plugin/${name//-/_}.wasm" \
      "$1/$(basename "$(dirname "$manifest")").wasm"
  done
}

# Runs a program of Go's in the folder of the Go policy.
in_go() {
  local tools
  tools=$(deploy/local/tools.sh go)
  (cd "$policies/go-policy" && PATH=$tools:$PATH GOOS=wasip1 GOARCH=wasm "$@")
}

build_policies() {
  local metadata name built=$PWD/target/wasm/go-policy.$$.wasm
  # Clippy runs inside the build: on its own it would go through the SDK's 90 crates once more.
  RUSTC_WORKSPACE_WRAPPER=clippy-driver \
    cargo build --locked --manifest-path "$policies/Cargo.toml" "${flags[@]}"
  for metadata in "$policies"/*/metadata.json; do
    name=$(basename "$(dirname "$metadata")")
    place "target/wasm/$target/debug/${name//-/_}.wasm" "target/policies/$name.wasm"
  done
  in_go go build -buildmode=c-shared -buildvcs=false -ldflags=-s -o "$built"
  mv "$built" target/policies/go-policy.wasm
}

build_release_policy() {
  cargo build --locked --release --manifest-path "$policies/Cargo.toml" "${flags[@]}" -p typed-pod
  place "target/wasm/$target/release/typed_pod.wasm" target/policies-release/typed-pod.wasm
}

lint() {
  local packages
  choose {sdk,plugins/*,host/tests/guests/*}/Cargo.toml
  cargo clippy --locked "${flags[@]}" "${packages[@]}" -- -D warnings
}

lint_policies() {
  cargo fmt --all --check --manifest-path "$policies/Cargo.toml"
  in_go gofmt -d . | diff /dev/null -
  build_policies
}

for step in "${@:-usage}"; do
  case $step in
    plugins) build target/plugins plugins/*/Cargo.toml ;;
    plugins/*) build target/plugins "$step/Cargo.toml" ;;
    guests) build target/guests host/tests/guests/*/Cargo.toml ;;
    guests/*) build target/guests "host/tests/$step/Cargo.toml" ;;
    policies) build_policies ;;
    policies-release) build_release_policy ;;
    lint) lint ;;
    lint-policies) lint_policies ;;
    *) echo "usage: $0 plugins[/NAME]|guests[/NAME]|policies|policies-release|lint|lint-policies..." >&2 && exit 2 ;;
  esac
done
