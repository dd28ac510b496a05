#!/usr/bin/env bash
# Installs the last commit as a stranger would, and uses it in an empty folder: the binary by
# `cargo install --git`, and the SDK by its git URL and from `cargo package`.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
wasm=$("$root/deploy/local/tools.sh" wasm)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cargo install --locked --git "file://$root" wadmit --root installed --target-dir "$root/target"
cargo package --manifest-path "$root/sdk/Cargo.toml" --no-verify --target-dir packaged
tar -xzf packaged/package/wadmit-sdk-*.crate
export PATH=$work/installed/bin:$wasm:$PATH CARGO_TARGET_DIR=$work/target

# try NAME SDK: a new plugin that takes the SDK from there passes its cases and changes a pod.
try() (
  wadmit new "$1"
  cd "$1"
  if [[ -n $2 ]]; then
    rm -r wadmit-sdk
    sed -i.old "s|^wadmit-sdk = .*|wadmit-sdk = { $2 }|" Cargo.toml
  fi
  wadmit build
  wadmit test
  wadmit run --output object pod.yaml | grep 'team: platform'
)

try vendored ""
try from-git "git = \"file://$root\""
try from-package "path = \"$(echo "$work"/wadmit-sdk-*)\""
echo "Installed from git, and built plugins against all three sources of the SDK."
