#!/usr/bin/env bash
# Makes the images that the node tests start from, out of Debian's and conda-forge's packages, so
# that they pull none. An image is made again only when what goes into it has changed.
#
#   images.sh NAME   makes wadmit-test/NAME and prints that name
#
#   builder   stands in for the Dockerfile's BUILDER_IMAGE, and holds the locked crates, compiled
#   runtime   stands in for its RUNTIME_IMAGE
#   node      Kubernetes, containerd, CNI plugins and a registry
#   busybox   the sandbox ("pause") of every pod, and the tests' workload
set -euo pipefail

[[ $# == 1 && $1 =~ ^(builder|runtime|node|busybox)$ ]] ||
  { echo "usage: $0 builder|runtime|node|busybox" >&2; exit 2; }
root=$(cd "$(dirname "$0")/../.." && pwd)
image=wadmit-test/$1
PATH=$("$root/deploy/local/tools.sh" mmdebstrap):$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
umask 022
chmod 755 .

# Debian's packages are unpacked and not configured, so each image makes the links that it needs.
# Each function names the packages, and puts any other files in the current folder.

builder() {
  packages=bash,clang,coreutils,dash,gcc,libc6-dev,make,mawk,sed
  settings=(ENV\ {PATH=/opt/rust/bin:/usr/bin,CARGO_HOME=/opt/cargo,CARGO_INCREMENTAL=0})
  mkdir -p opt/cargo usr/bin src/target/debug/deps
  ln -s gcc usr/bin/cc
  toolchain "$sysroot" opt/rust
  if [[ $wasm_sysroot != "$sysroot" ]]; then
    # Where tools.sh looks for it, with the linker that conda-forge's Rust asks for.
    toolchain "$wasm_sysroot" src/.tools/rust-wasm
    ln -s gcc "usr/bin/$(uname -m)-conda-linux-gnu-cc"
  fi

  # The dependencies come as the tests' own build left them, which spares most of the compiling.
  # Cargo takes them only from the same compiler, and only if their sources have the same path.
  local crates
  crates=$(cargo metadata --locked --format-version 1 --manifest-path "$root/Cargo.toml" |
    sed -E 's|.*"manifest_path":"([^"]*)/wasmtime-[^/"]*/Cargo.toml".*|\1|')
  cargo vendor --locked --quiet --versioned-dirs --manifest-path "$root/Cargo.toml" ".$crates"
  printf '%s\n' >opt/cargo/config.toml 'source.crates-io.replace-with = "vendored"' \
    "source.vendored.directory = '$crates'"
  if [[ -d $root/target/debug/deps ]]; then
    (cd "$root/target/debug" && tar --create --exclude '*wadmit*' .fingerprint build deps/lib*) |
      tar --extract --directory src/target/debug
  fi
}

# toolchain SYSROOT FOLDER
toolchain() {
  mkdir -p "$2"/{bin,lib}
  cp "$1"/bin/{cargo,rustc} "$2/bin"
  cp -a "$1"/lib/{*.so*,rustlib} "$2/lib"
}

runtime() {
  packages=libc6,libgcc-s1
  install -D -m 644 -t etc/ssl/certs /etc/ssl/certs/ca-certificates.crt
}

node() {
  packages=bash,containerd,containernetworking-plugins,coreutils,dash,docker-registry,findutils
  packages+=,grep,iproute2,mount,netbase,nftables,runc,util-linux
  settings=("ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin")
  local program
  for program in etcd kube{-apiserver,-controller-manager,-proxy,-scheduler,adm,ctl,let}; do
    install -D -t usr/local/bin "$(command -v "$program")"
  done
  mkdir etc
  echo root:x:0:0::/root:/bin/sh >etc/passwd
}

busybox() {
  packages=busybox-static
  settings=("ENV PATH=/usr/bin" 'CMD ["sleep", "inf"]')
  mkdir -p usr/bin
  local program
  for program in dd sh sleep; do ln -s busybox "usr/bin/$program"; done
}

case $1 in
  builder)
    sysroot=$(rustc --print sysroot)
    wasm_sysroot=$(PATH=$("$root/deploy/local/tools.sh" wasm):$PATH rustc --print sysroot)
    inputs=$(rustc --version && "$wasm_sysroot/bin/rustc" --version && cat "$root/Cargo.lock") ;;
  node)
    PATH=$("$root/deploy/local/tools.sh" kube):$PATH
    inputs=$(kubelet --version) ;;
esac
digest=$({ cat "$root/deploy/nodes/images.sh" && echo "$image ${inputs:-}"; } | sha256sum | cut -c 1-64)

if [[ -z $(docker images --quiet --filter "label=dev.wadmit.test=$digest" "$image") ]]; then
  echo "Making the image $image" >&2
  settings=()
  "$1"
  mmdebstrap --quiet --variant=extract --include="base-files,$packages" trixie - |
    tar --extract --exclude './dev/*' --exclude ./usr/share/doc
  settings+=("LABEL dev.wadmit.test=$digest")
  # With one time on every file, no source is newer than what was compiled from it.
  tar --create --owner=0 --group=0 --mtime=now . |
    docker import "${settings[@]/#/--change=}" - "$image" >/dev/null
fi
echo "$image"
