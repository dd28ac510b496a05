#!/usr/bin/env bash
# Starts a throwaway control plane and wadmit, shows three requests with plain kubectl, and cleans
# up. `make demo` builds what it needs and runs it.
#
#   demo.sh WADMIT
set -euo pipefail

[[ $# == 1 && -x $1 ]] || { echo "usage: $0 WADMIT (the binary); or run \`make demo\`" >&2; exit 2; }
wadmit=$(realpath "$1")
here=$(cd "$(dirname "$0")" && pwd)
kube=$("$here/tools.sh" kube)
dir=$(mktemp -d)
export PATH=$kube:$PATH KUBECONFIG=$dir/cluster/kubeconfig KUBECACHEDIR=$dir/cache
host=

clean_up() {
  if [[ -n $host ]]; then kill "$host" 2>/dev/null && wait "$host" || true; fi
  "$here/cluster.sh" down "$dir/cluster"
  rm -rf "$dir"
}
trap clean_up EXIT

step() { printf '\n== %s\n' "$*"; }

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 180))
  until "${@:2}" >/dev/null 2>&1; do
    if ! kill -0 "$host" 2>/dev/null || ((SECONDS > deadline)); then
      echo "gave up waiting for $1; wadmit's log:" >&2
      cat "$dir/wadmit.log" >&2
      exit 1
    fi
    sleep 0.3
  done
}

# show COMMAND EXPECTED...: runs it as typed, and stops the demo if the output lacks any of them.
show() {
  local output expected
  echo "\$ $1"
  output=$(bash -c "$1" 2>&1) || true
  echo "$output"
  for expected in "${@:2}"; do
    [[ $output == *"$expected"* ]] || { echo "error: expected to see: $expected" >&2; exit 1; }
  done
}

called() { [[ $(kubectl run probe --image=nginx --dry-run=server -o yaml) == *harbor* ]]; }

step "Starting etcd and kube-apiserver"
CONTROLLERS=0 "$here/cluster.sh" up "$dir/cluster" >/dev/null

step "Starting wadmit with deploy/local/demo.yaml, and registering it through a Service"
cd "$dir"
cp "$here/demo.yaml" "$here"/../../target/{plugins/image-mirror,guests/scripted}.wasm .
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=wadmit \
  -addext subjectAltName=DNS:wadmit.wadmit.svc -keyout tls.key -out tls.crt 2>/dev/null
"$wadmit" serve --config demo.yaml --tls-cert tls.crt --tls-key tls.key --log-format json \
  --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 --shutdown-delay 0s >wadmit.log 2>&1 &
host=$!
await "wadmit to listen" grep -q '"listening"' wadmit.log
port=$(sed -n '/"listening"/s/.*"address":"[^"]*:\([0-9]*\)".*/\1/p' wadmit.log)
kubectl create namespace wadmit
kubectl -n wadmit create service externalname wadmit --external-name localhost
"$wadmit" manifests --config demo.yaml --namespace wadmit --service-port "$port" --ca-bundle tls.crt |
  kubectl apply -f -
await "the API server to call wadmit" called

step "1. A plugin rewrites an image"
show "kubectl run web --image=nginx:1.27 -o jsonpath='{.spec.containers[0].image}'" \
  harbor.example.com/hub/library/nginx:1.27

step "2. A careless plugin overwrites a map: its addition lands, and its removal is dropped"
cat >settings.yaml <<'YAML'
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, labels: {demo: careless}}
data: {precious: keep-me}
YAML
show "grep data: settings.yaml | tail -n 1" keep-me
show "kubectl create -f settings.yaml -o jsonpath='{.data}'" Warning: keep-me by-the-plugin

step "3. A plugin crashes: the pod is admitted, with a warning"
show "kubectl run survivor --image=nginx:1.27 --labels=demo=crashing" Warning: "pod/survivor created"

step "Cleaning up"
