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
#   languages the benchmark's Go and Rego -> target/guests/{mirror-go,registry-rego}.wasm
#   lint-go   gofmt on all Go code, and go vet on all that needs only the standard library
#   lint-rego the format and strict check of the benchmark's Rego
#   lint-js   Biome's format and lints on all JavaScript, and TypeScript's check of it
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
  if [[ $* == *plugins/script/* ]]; then
    CC_wasm32_unknown_unknown=$(deploy/local/tools.sh clang)/clang
    # rustc indexes the archive itself, so it needs no archiver that knows WebAssembly.
    export CC_wasm32_unknown_unknown AR_wasm32_unknown_unknown=ar
  fi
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

# in_go FOLDER COMMAND...: runs a program of Go's there, for WebAssembly.
in_go() {
  local tools
  tools=$(deploy/local/tools.sh go)
  (cd "$1" && PATH=$tools:$PATH GOOS=wasip1 GOARCH=wasm "${@:2}")
}

# build_go FOLDER OUTPUT, with the flags of `wadmit build`, so that they share Go's cache.
build_go() {
  mkdir -p "$(dirname "$2")"
  in_go "$1" go build -buildmode=c-shared -trimpath -buildvcs=false -ldflags=-s -o "$PWD/$2.$$"
  mv "$2.$$" "$2"
}

build_policies() {
  local metadata name
  # Clippy runs inside the build: on its own it would go through the SDK's 90 crates once more.
  RUSTC_WORKSPACE_WRAPPER=clippy-driver \
    cargo build --locked --manifest-path "$policies/Cargo.toml" "${flags[@]}"
  for metadata in "$policies"/*/metadata.json; do
    name=$(basename "$(dirname "$metadata")")
    place "target/wasm/$target/debug/${name//-/_}.wasm" "target/policies/$name.wasm"
  done
  build_go "$policies/go-policy" target/policies/go-policy.wasm
}

build_release_policy() {
  cargo build --locked --release --manifest-path "$policies/Cargo.toml" "${flags[@]}" -p typed-pod
  place "target/wasm/$target/release/typed_pod.wasm" target/policies-release/typed-pod.wasm
}

build_languages() {
  local opa module=target/guests/registry-rego.wasm
  build_go bench/go target/guests/mirror-go.wasm
  opa=$(deploy/local/tools.sh opa)/opa
  "$opa" build -t wasm -e registry/violation -o "$module.$$.tar.gz" bench/registry.rego
  tar -xzPOf "$module.$$.tar.gz" /policy.wasm >"$module.$$"
  rm "$module.$$.tar.gz"
  mv "$module.$$" "$module"
}

lint() {
  local packages
  choose {sdk,plugins/*,host/tests/guests/*}/Cargo.toml
  cargo clippy --locked "${flags[@]}" "${packages[@]}" -- -D warnings
}

lint_policies() {
  cargo fmt --all --check --manifest-path "$policies/Cargo.toml"
  build_policies
}

# The tests vet the rest, where they have its dependencies.
lint_go() {
  local module
  in_go . gofmt -d bench host/src host/tests/data "$policies/go-policy" sdk/go | diff /dev/null -
  for module in sdk/go bench/go "$policies/go-policy" host/tests/data/{go-plugin,frozen/go-v1}; do
    in_go "$module" go vet -trimpath ./...
  done
}

lint_rego() {
  local opa
  opa=$(deploy/local/tools.sh opa)/opa
  "$opa" fmt --fail --diff bench/*.rego
  "$opa" check --strict bench/*.rego
}

lint_js() {
  local tools
  tools=$(deploy/local/tools.sh js_linters)
  # conda-forge's tsc finds its own files through that variable.
  local -x PATH=$tools:$PATH CONDA_PREFIX=${tools%%/bin*}
  biome ci --colors=off --error-on-warnings
  local check=(tsc --noEmit --checkJs --target es2024 --lib es2024 plugins/script/script.d.ts)
  # Each script is a program of its own, with its own `admit`.
  "${check[@]}" --strict host/src/project/template/js/main.js
  "${check[@]}" --strict --noImplicitAny false bench/mirror.js plugins/script/src/prelude.js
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
    languages) build_languages ;;
    lint-go) lint_go ;;
    lint-js) lint_js ;;
    lint-rego) lint_rego ;;
    *) echo "usage: $0 STEP..., where the steps are listed at the top of that file" >&2 && exit 2 ;;
  esac
done
