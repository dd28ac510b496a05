#!/usr/bin/env bash
# A node: containerd, a kubelet that bootstraps its certificate, and kube-proxy.
set -euo pipefail

# The container has a cgroup namespace, so these mounts show only its own part of the tree.
for mount in $(findmnt --noheadings --list --types cgroup,cgroup2 --output TARGET); do
  mount -o remount,bind,rw "$mount"
done
if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
  # Version 2 gives controllers only to the children of a group that has no process of its own.
  mkdir /sys/fs/cgroup/init
  for pid in 1 $$; do echo "$pid" >/sys/fs/cgroup/init/cgroup.procs; done
fi
mount --make-rshared /

# The kernel is shared, so /proc/sys stays read-only, but for the network namespace's settings.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net
# A kubelet insists on these values, and is shown them in files of its own.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp --tmpdir=/run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done
# It also reads the kernel's log, for events that the tests do not use.
ln -s null /dev/kmsg

mkdir -p /etc/cni/net.d /etc/containerd/hosts/_default
cat >/etc/cni/pods.conflist <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": {
  "type": "host-local", "subnet": "$NET.1${HOSTNAME#node-}.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
JSON
printf '%s\n' "server = 'http://$NET.0.2:5000'" '[host]' >/etc/containerd/hosts/_default/hosts.toml
cat >/etc/containerd/config.toml <<TOML
version = 2
debug.level = "warn"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "library/busybox"
# The node has no CAP_SYS_RESOURCE, so its pods cannot be better off than it is.
restrict_oom_score_adj = true
disable_apparmor = true
cni.bin_dir = "/usr/lib/cni"
registry.config_path = "/etc/containerd/hosts"
TOML
cat >/kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: /join/ca.crt}}
authorization: {mode: AlwaysAllow}
resolvConf: ""
oomScoreAdj: 0
makeIPTablesUtilChains: false
# The disk and the swap are the real machine's, and not this node's to judge.
failSwapOn: false
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%}
YAML

containerd &
bash /boot/network.sh &
until [[ -S /run/containerd/containerd.sock ]]; do sleep 0.1; done
kubelet --config /kubelet.yaml --node-ip "$NET.0.1${HOSTNAME#node-}" \
  --bootstrap-kubeconfig /join/bootstrap.conf --kubeconfig /var/lib/kubelet/kubeconfig &
wait -n
