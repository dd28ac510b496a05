#!/usr/bin/env bash
# A throwaway Kubernetes control plane on free loopback ports: etcd, kube-apiserver and
# kube-controller-manager, with no kubelet. Linux only; needs openssl and curl.
#
#   cluster.sh up DIR          start it; prints the path of an admin kubeconfig
#   cluster.sh down DIR        stop it
#   cluster.sh run DIR         up; once standard input closes, down, and delete DIR
#   cluster.sh stop-api DIR    stop only the API server
#   cluster.sh start-api DIR   start it again, on the same port and data
#   cluster.sh back-up DIR     copy etcd's data
#   cluster.sh restore DIR     restart only etcd, on that copy
#
# Environment:
#   CONTROLLERS=0     no kube-controller-manager
#   SCHEDULER=1       also kube-scheduler
#   APISERVER_FLAGS   extra kube-apiserver flags, split on spaces
#   START_TIMEOUT     seconds to wait for each process (300)
set -euo pipefail

[[ $# == 2 && $1 =~ ^(up|down|run|stop-api|start-api|back-up|restore)$ ]] ||
  { echo "usage: $0 up|down|run|stop-api|start-api|back-up|restore DIR" >&2; exit 2; }
dir=$(realpath -m "$2")
kube=$("$(dirname "$0")/tools.sh" kube)
PATH=$kube:$PATH
kubectl=(kubectl --kubeconfig "$dir/kubeconfig" --cache-dir "$dir/cache" --request-timeout 10s)

# A PID counts as ours only while its command line still mentions DIR (PIDs get reused).
running() {
  [[ -f $dir/$1.pid ]] && grep -qaF -- "$dir/" "/proc/$(<"$dir/$1.pid")/cmdline" 2>/dev/null
}

start() {
  nohup "$@" >>"$dir/$1.log" 2>&1 </dev/null &
  echo $! >"$dir/$1.pid"
  disown
}

# SIGKILL: there is nothing to save, and a graceful API server waits a minute for open watches.
stop() {
  if running "$1"; then kill -KILL "$(<"$dir/$1.pid")" || true; fi
  while running "$1"; do sleep 0.1; done
  rm -f "$dir/$1.pid"
}

# await NAME COMMAND...: retry COMMAND until it succeeds, NAME dies, or time is up.
await() {
  local name=$1 deadline=$((SECONDS + ${START_TIMEOUT:-300}))
  shift
  until "$@" >/dev/null 2>&1; do
    sleep 0.5
    if ! running "$name" || ((SECONDS > deadline)); then
      echo "$name did not become ready; its log ends:" >&2
      tail -n 20 "$dir/$name.log" >&2
      return 1
    fi
  done
}

# Prints the first of three unused ports. They lie below the range that the kernel hands out, so
# nothing takes the API server's by chance while it is stopped.
free_ports() {
  local port
  while port=$((10000 + RANDOM % 7000 * 3)); do
    grep -qsE "$(printf ':(%04X|%04X|%04X) ' $port $((port + 1)) $((port + 2)))" /proc/net/tcp{,6} ||
      break
  done
  echo "$port"
}

credentials() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$dir/tokens.csv"
  openssl ecparam -name prime256v1 -genkey -noout -out "$dir/sa.key"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 \
    -subj /CN=local-ca -keyout "$dir/ca.key" -out "$dir/ca.crt" 2>/dev/null
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 \
    -CA "$dir/ca.crt" -CAkey "$dir/ca.key" -subj /CN=kube-apiserver \
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
    -keyout "$dir/api.key" -out "$dir/api.crt" 2>/dev/null
  cat >"$dir/kubeconfig" <<YAML
apiVersion: v1
kind: Config
current-context: local
contexts: [{name: local, context: {cluster: local, user: admin}}]
clusters: [{name: local, cluster: {server: "$1", certificate-authority: "$dir/ca.crt"}}]
users: [{name: admin, user: {token: "$token"}}]
YAML
}

start-api() {
  local flags
  mapfile -t flags <"$dir/api.flags"
  start kube-apiserver "${flags[@]}"
  await kube-apiserver "${kubectl[@]}" get --raw /readyz
}

stop-api() { stop kube-apiserver; }

start-etcd() {
  local flags
  mapfile -t flags <"$dir/etcd.flags"
  start etcd --advertise-client-urls "${flags[@]}"
  await etcd curl -fsS --noproxy '*' --max-time 5 "${flags[0]}/health"
}

# A paused etcd's files are as a crash would leave them, which it recovers from.
back-up() {
  rm -rf "$dir/backup"
  kill -STOP "$(<"$dir/etcd.pid")"
  trap 'kill -CONT "$(<"$dir/etcd.pid")"' EXIT
  cp -a "$dir/etcd" "$dir/backup"
}

restore() {
  [[ -d $dir/backup ]] || { echo "there is no backup in $dir" >&2; exit 1; }
  stop etcd
  rm -rf "$dir/etcd"
  cp -a "$dir/backup" "$dir/etcd"
  start-etcd
}

down() {
  local name
  for name in kube-scheduler kube-controller-manager kube-apiserver etcd; do stop "$name"; done
}

launch() {
  umask 077
  mkdir -p "$dir"
  local port flags
  port=$(free_ports)
  local api=https://127.0.0.1:$port etcd=http://127.0.0.1:$((port + 1)) peer=http://127.0.0.1:$((port + 2))
  credentials "$api"

  printf '%s\n' >"$dir/etcd.flags" "$etcd" --listen-client-urls "$etcd" --data-dir "$dir/etcd" \
    --logger zap --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" \
    --initial-cluster "default=$peer"
  start-etcd

  # Endpoint reconciler off: Endpoints may not hold a loopback address, so it only logs errors.
  # Watch cache off: with etcd older than 3.4.31 it breaks WatchList and watches with no version.
  # Service IPs are loopback addresses, so a local process can listen on one.
  # The ServiceAccount admission plugin needs the `default` accounts that the controllers create.
  # Whoever turns it on without them creates those accounts.
  read -ra flags <<<"${APISERVER_FLAGS:-}"
  [[ ${CONTROLLERS:-1} == 1 || ${APISERVER_FLAGS:-} == *ServiceAccount* ]] ||
    flags+=(--disable-admission-plugins ServiceAccount)
  printf '%s\n' >"$dir/api.flags" --etcd-servers "$etcd" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$port" \
    --endpoint-reconciler-type none --watch-cache=false --service-cluster-ip-range 127.96.0.0/16 \
    --tls-cert-file "$dir/api.crt" --tls-private-key-file "$dir/api.key" \
    --token-auth-file "$dir/tokens.csv" --authorization-mode RBAC --allow-privileged=true \
    --service-account-issuer "$api" \
    --service-account-key-file "$dir/sa.key" --service-account-signing-key-file "$dir/sa.key" \
    "${flags[@]}"
  start-api
  await kube-apiserver "${kubectl[@]}" get --raw /api/v1/namespaces/default

  local client=(--kubeconfig "$dir/kubeconfig" --leader-elect=false --secure-port 0)
  if [[ ${CONTROLLERS:-1} == 1 ]]; then
    # No node lifecycle: fake nodes send no heartbeat, and it would taint them and evict their pods.
    start kube-controller-manager "${client[@]}" --use-service-account-credentials \
      --controllers '*,-node-lifecycle-controller' --kube-api-qps 100 --kube-api-burst 200 \
      --service-account-private-key-file "$dir/sa.key" --root-ca-file "$dir/ca.crt" \
      --flex-volume-plugin-dir "$dir/flexvolume"
    await kube-controller-manager "${kubectl[@]}" get --raw /api/v1/namespaces/default/serviceaccounts/default
  fi
  if [[ ${SCHEDULER:-0} == 1 ]]; then start kube-scheduler "${client[@]}"; fi
  echo "$dir/kubeconfig"
}

up() {
  if running etcd; then echo "already up in $dir" >&2; exit 1; fi
  trap down EXIT # a failed start leaves nothing running
  launch
  trap - EXIT
}

# The kernel closes the pipe however its owner dies, so even SIGKILL leaves nothing behind.
run() {
  if [[ -e $dir ]]; then echo "$dir exists, and run would delete it: name a new folder" >&2; exit 1; fi
  trap 'down; rm -rf "$dir"' EXIT
  trap exit HUP INT PIPE TERM
  launch
  while read -r; do :; done
}

"$1"
