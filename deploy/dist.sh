#!/usr/bin/env bash
# Packs a wadmit binary with the bundled plugins, the chart and shell completions.
#
#   dist.sh BINARY FOLDER   leaves FOLDER/wadmit-VERSION-PLATFORM.tar.gz and FOLDER/SHA256SUMS
set -euo pipefail

[[ $# == 2 ]] || { echo "usage: $0 BINARY FOLDER" >&2; exit 2; }
root=$(cd "$(dirname "$0")/.." && pwd)
name=$("$1" --version | tr ' ' -)-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$2" "$stage/$name"/{completions,deploy,plugins}
cp "$1" "$root/LICENSE" "$root/README.md" "$stage/$name"
# Laid out as the repository is, so that the docs' commands and links hold.
cp -R "$root/docs" "$stage/$name"
cp -R "$root/deploy/chart" "$stage/$name/deploy"
for plugin in "$root"/plugins/*/; do
  plugin=$(basename "$plugin")
  cp "$root/target/plugins/$plugin.wasm" "$stage/$name/plugins"
  mkdir "$stage/$name/plugins/$plugin"
  cp "$root/plugins/$plugin"/{README.md,*.yaml} "$stage/$name/plugins/$plugin"
done
cp "$root/plugins/script/script.d.ts" "$stage/$name/plugins/script"
for shell in bash fish zsh; do
  "$1" completions "$shell" >"$stage/$name/completions/wadmit.$shell"
done

sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
(cd "$stage/$name" && "${sum[@]}" wadmit plugins/*.wasm >SHA256SUMS)
tar -C "$stage" -czf "$2/$name.tar.gz" "$name"
(cd "$2" && "${sum[@]}" "$name.tar.gz" >SHA256SUMS)
echo "$2/$name.tar.gz"
