#!/usr/bin/env bash
# A throwaway Kubernetes cluster of Docker containers, with real kubelets. Linux only.
#
#   cluster.sh up DIR           start a registry and a control plane; prints DIR/kubeconfig
#   cluster.sh join DIR N       start the machine node-N, for an N from 1 to 9 that is not yet used
#   cluster.sh kill DIR N       cut its power
#   cluster.sh logs DIR         print the end of every machine's logs
#   cluster.sh down DIR         remove every container and network that was made for DIR
#   cluster.sh run DIR          up; once standard input closes, down, and delete DIR
#
# DIR/registry holds the address to push images to. Nodes take every image from there, whichever
# registry its name has, and their network has no way out.
set -euo pipefail
shopt -s nullglob

[[ $* =~ ^(up|logs|down|run)\ . && $# == 2 || $* =~ ^(join|kill)\ .*\ [1-9]$ && $# == 3 ]] ||
  { echo "usage: $0 up|logs|down|run DIR, or $0 join|kill DIR N" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
dir=$(realpath -m "$2")
number=${3:-}

# network NAME FLAG...
network() {
  docker network create "${@:2}" "wadmit-test-$1-$$" >"$dir/$1.network"
}

# machine NAME HOST ROLE FLAG...: creates the container that runs boot/ROLE.sh.
# The cluster's network is a /16, whose first two numbers are NET:
#   NET.0.HOST     2 is the registry, 3 the control plane, and 1N is node-N
#   NET.1N.0/24    the pods of node-N
#   NET.255.0/24   Services
machine() {
  local net
  net=$(<"$dir/net")
  # Nothing answers DNS at that address, so that no query leaves the cluster.
  docker create --cidfile "$dir/$1.container" --hostname "$1" --init --pull never --dns "$net.0.2" \
    --network "$(<"$dir/cluster.network")" --ip "$net.0.$2" --env "NET=$net" \
    "${@:4}" wadmit-test/node bash "/boot/$3.sh" >/dev/null
  docker cp --quiet "$here/boot" "$(id_of "$1"):/"
}

id_of() { cat "$dir/$1.container"; }

# await MACHINE COMMAND...: retries COMMAND until it succeeds, MACHINE stops, or time is up.
await() {
  local deadline=$((SECONDS + 300))
  until "${@:2}" >/dev/null 2>&1; do
    sleep 0.5
    if [[ $(docker inspect --format '{{.State.Running}}' "$(id_of "$1")") != true ]] ||
      ((SECONDS > deadline)); then
      echo "$1 did not become ready" >&2
      logs >&2
      return 1
    fi
  done
}

start_registry() {
  # Docker pushes without TLS only to a loopback port, and publishes none of an internal network.
  network push
  machine registry 2 registry --publish 127.0.0.1::5000
  docker network connect "$(<"$dir/push.network")" "$(id_of registry)"
  docker start "$(id_of registry)" >/dev/null
  docker port "$(id_of registry)" 5000 >"$dir/registry"
  local name
  name=$(<"$dir/registry")/library/busybox
  docker tag wadmit-test/busybox "$name"
  await registry docker push "$name"
}

start_control_plane() {
  machine control-plane 3 control-plane --cap-add NET_ADMIN --tmpfs /var/lib/etcd
  docker start "$(id_of control-plane)" >/dev/null
  await control-plane docker exec "$(id_of control-plane)" test -e /ready
  docker cp --quiet "$(id_of control-plane):/etc/kubernetes/super-admin.conf" "$dir/kubeconfig"
  docker cp --quiet "$(id_of control-plane):/join" "$dir"
}

launch() {
  "$here/images.sh" node >/dev/null
  "$here/images.sh" busybox >/dev/null
  mkdir -m 700 "$dir"
  # Docker gives fixed addresses only in a subnet that it was told, and refuses one that is in use.
  local net
  for net in 10.{231..240}; do
    if network cluster --internal --subnet "$net.0.0/16" 2>"$dir/error"; then break; fi
  done
  [[ -s $dir/cluster.network ]] || { cat "$dir/error" >&2; exit 1; }
  echo "$net" >"$dir/net"
  start_registry
  start_control_plane
  echo "$dir/kubeconfig"
}

# Not --privileged: a node sees none of this machine's devices, cannot load a module, and has only
# its own part of the cgroup tree. Overlay mounts need a real file system, hence the volumes.
join_node() {
  machine "node-$number" "1$number" node --cgroupns private --sysctl net.ipv4.ip_forward=1 \
    --cap-add NET_ADMIN --cap-add SYS_ADMIN --cap-add SYS_PTRACE \
    --security-opt seccomp=unconfined --security-opt apparmor=unconfined \
    --tmpfs /run:exec --volume /var/lib/containerd --volume /var/lib/kubelet
  docker cp --quiet "$dir/join" "$(id_of "node-$number"):/"
  docker start "$(id_of "node-$number")" >/dev/null
}

logs() {
  local file
  for file in "$dir"/*.container; do
    echo "--- $(basename "$file" .container)"
    docker logs --tail 40 "$(<"$file")" 2>&1 | cut -c 1-400
  done
}

down() {
  local file
  for file in "$dir"/*.container; do
    if [[ -s $file ]]; then docker rm --force --volumes "$(<"$file")" >/dev/null && rm "$file"; fi
  done
  for file in "$dir"/*.network; do
    if [[ -s $file ]]; then docker network rm "$(<"$file")" >/dev/null && rm "$file"; fi
  done
  if [[ -s $dir/registry ]]; then
    # Only the names that were pushed to this cluster's registry.
    docker images --format '{{.Repository}}:{{.Tag}}' --filter "reference=$(<"$dir/registry")/*" \
      --filter "reference=$(<"$dir/registry")/*/*" | xargs -r docker rmi --no-prune >/dev/null
  fi
}

if [[ $1 =~ ^(up|run)$ && -e $dir ]]; then
  echo "$dir exists: name a new folder" >&2
  exit 1
fi

case $1 in
  up)
    trap down EXIT # a failed start leaves nothing running
    launch
    trap - EXIT ;;
  run)
    # The kernel closes the pipe however its owner dies, so even SIGKILL leaves nothing behind.
    trap 'down; rm -rf "$dir"' EXIT
    trap exit HUP INT PIPE TERM
    launch
    while read -r; do :; done ;;
  join) join_node ;;
  kill) docker kill "$(id_of "node-$number")" >/dev/null ;;
  logs) logs ;;
  down) down ;;
esac
