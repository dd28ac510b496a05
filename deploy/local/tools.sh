#!/usr/bin/env bash
# Finds the programs that the build, the demo and the tests need, and installs what is missing
# from conda-forge or Debian into .tools/. Safe to run several times at once.
#
#   tools.sh NAME   prints the folders that hold that set of tools, to put in front of PATH
#   tools.sh all    makes sure of every set that `make test` needs
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$root/.tools/"
tools=$(cd "$root/.tools" && pwd -P)

# One function a set: where to install it, its conda-forge packages, and the programs it gives.
sets=(wasm clang kube helm prometheus go k8s_go opa registry oci licences linters js_linters)
extra_sets=(kube_oldest llvm mmdebstrap)

set_kube() {
  local programs=(etcd kube-apiserver kube-controller-manager kubectl)
  in_folder "${KUBEBUILDER_ASSETS:-}" "${programs[@]}" ||
    PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH \
      provide kube "kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd" "${programs[@]}"
}

# For `make differential`, as KUBEBUILDER_ASSETS. Programs on PATH could be of any version.
set_kube_oldest() {
  local programs=(etcd kube-apiserver kube-controller-manager kubectl)
  local packages="kubernetes-server=1.30.3 kubernetes-client=1.30.3 etcd"
  installed kube-1.30 "${programs[@]}" || from_conda kube-1.30 "$packages" "${programs[@]}" ||
    fail "cannot install $packages from conda-forge. Install micromamba and run this again."
}

# For the JavaScript engine in plugins/script.
set_clang() { provide clang clang=22 clang; }

# For pgo.sh. A profile must be merged by the version of LLVM that rustc has.
set_llvm() {
  local major
  major=$(rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')
  in_folder "$(dirname "$(rustc --print target-libdir)")/bin" llvm-profdata ||
    installed "llvm-$major" llvm-profdata || from_conda "llvm-$major" "llvm-tools=$major" llvm-profdata ||
    fail "cannot find llvm-profdata. Run \`rustup component add llvm-tools\`, or install micromamba."
}

set_licences() { provide cargo-deny cargo-deny cargo-deny; }

set_linters() { provide linters "actionlint shellcheck" actionlint shellcheck; }

set_js_linters() { provide js-linters "biome=2.4 typescript=5.9" biome tsc node; }

set_helm() { provide helm kubernetes-helm helm; }

set_prometheus() { provide prometheus prometheus prometheus; }

set_go() { provide go go-nocgo go; }

set_oci() { provide oci "cosign=3.0.4 oras=1.2.3" cosign oras; }

# The sources of k8s.io/api and of what it imports, as a GOPATH. Debian has them from 13 on.
set_k8s_go() {
  [[ -d $tools/k8s-go/src ]] || (
    PATH=$(set_mmdebstrap):$PATH
    work=$(mktemp -d "$tools/k8s-go.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    echo "Unpacking golang-k8s-api-dev into .tools/k8s-go" >&2
    mmdebstrap --quiet --mode=chrootless --variant=extract --include=golang-k8s-api-dev trixie - </dev/null |
      tar --extract --directory "$work" ./usr/share/gocode/src || exit
    # Another run may have been quicker.
    mv -T "$work/usr/share/gocode" "$tools/k8s-go" || [[ -d $tools/k8s-go/src ]]
  ) || fail "the Go tests take k8s.io/api from Debian 13, which needs apt-get and Debian's archive keyring."
  echo "$tools/k8s-go"
}

set_opa() { provide opa opa opa; }

set_registry() {
  on_path docker-registry || installed registry docker-registry || from_debian registry docker-registry ||
    fail "the tests need Debian's docker-registry on PATH: apt-get update && apt-get install docker-registry." \
      "Elsewhere, link the \`registry\` program of CNCF Distribution under that name."
}

# For `make test-nodes`, which makes its images from Debian's packages.
set_mmdebstrap() {
  on_path mmdebstrap || installed mmdebstrap mmdebstrap || from_debian mmdebstrap mmdebstrap ||
    fail "the tests need mmdebstrap on PATH: apt-get update && apt-get install mmdebstrap."
}

# A cargo that can build for wasm32-unknown-unknown.
set_wasm() {
  local target=wasm32-unknown-unknown
  if [[ -d $(rustc --print target-libdir --target $target 2>/dev/null) ]]; then
    on_path cargo
  elif installed rust-wasm cargo ||
    from_conda rust-wasm "rust=1.96.0 rust-std-$target=1.96.0" cargo; then
    return
  elif command -v rustup >/dev/null && rustup target add $target >&2; then
    on_path cargo
  else
    fail "plugins need Rust's $target target. Install rustup and run" \
      "\`rustup target add $target\`, or install micromamba and run this again."
  fi
}

fail() {
  echo "error: $*" >&2
  exit 1
}

# provide FOLDER PACKAGES PROGRAM...
provide() {
  local folder=$1 packages=$2
  shift 2
  on_path "$@" || installed "$folder" "$@" || from_conda "$folder" "$packages" "$@" ||
    fail "these programs must all be on PATH: $*. Install them (conda-forge: $packages)," \
      "or install micromamba and run this again."
}

# All or nothing: a lone kubectl on PATH is of no use without its server.
on_path() {
  local program found folders=
  for program; do
    found=$(command -v "$program") || return 1
    folders+=${folders:+:}$(dirname "$found")
  done
  echo "$folders"
}

in_folder() {
  local folder=$1 program
  shift
  for program; do [[ -n $folder && -x $folder/$program ]] || return 1; done
  echo "$folder"
}

installed() {
  [[ ! -e $tools/$1.partial ]] && in_folder "$tools/$1/bin" "${@:2}"
}

# A conda prefix cannot be moved into place, so a marker tells of an install that did not finish.
from_conda() (
  local folder=$1 packages conda
  read -ra packages <<<"$2"
  shift 2
  conda=$(command -v micromamba || command -v conda) || return 1
  exec 9>"$tools/install.lock"
  if command -v flock >/dev/null; then flock 9; fi
  if installed "$folder" "$@"; then return; fi
  echo "Installing ${packages[*]} into .tools/$folder" >&2
  touch "$tools/$folder.partial"
  rm -rf "${tools:?}/$folder"
  "$conda" create --yes --quiet --prefix "$tools/$folder" \
    --override-channels --channel conda-forge "${packages[@]}" >&2 </dev/null || return 1
  rm "$tools/$folder.partial"
  installed "$folder" "$@"
)

# from_debian FOLDER PACKAGE: unpacks a package that holds a program of its own name. Installing
# it would need root and start a service. The package lists are private, so they need none either.
from_debian() (
  command -v apt-get >/dev/null || return 1
  work=$(mktemp -d "$tools/$1.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work" && mkdir -p lists/partial cache || return 1
  echo "Unpacking $2 into .tools/$1" >&2
  local apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache"
    -o "APT::Sandbox::User=$(id -un)")
  { "${apt[@]}" update && "${apt[@]}" download "$2" && dpkg-deb -x ./*.deb . &&
    mkdir -p "$tools/$1/bin" && mv "usr/bin/$2" "$tools/$1/bin/"; } >&2 </dev/null || return 1
  installed "$1" "$2"
)

if [[ $# == 1 && $1 == all ]]; then
  for name in "${sets[@]}"; do "set_$name" >/dev/null; done
elif [[ $# == 1 && " ${sets[*]} ${extra_sets[*]} " == *" $1 "* ]]; then
  "set_$1"
else
  echo "usage: $0 all|NAME, where NAME is one of: ${sets[*]} ${extra_sets[*]}" >&2
  exit 2
fi
