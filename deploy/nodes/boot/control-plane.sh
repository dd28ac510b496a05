#!/usr/bin/env bash
# A control plane with kubeadm's identities and Kubernetes' default timings. It is not a node, as
# in a managed cluster. Leaves what a node needs in /join, and then creates /ready.
set -euo pipefail

mkdir -p /join /etc/kubernetes
cd /etc/kubernetes
cat >kubeadm.yaml <<YAML
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: $NET.0.3}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version --output short)
encryptionAlgorithm: ECDSA-P256
networking: {serviceSubnet: $NET.255.0/24}
YAML
kubeadm init phase certs all --config kubeadm.yaml
kubeadm init phase kubeconfig all --config kubeadm.yaml
user() { kubeadm kubeconfig user --config kubeadm.yaml --client-name "$@"; }
user system:kube-proxy >/join/kube-proxy.conf
user system:bootstrap:nodes --org system:bootstrappers >/join/bootstrap.conf
cp pki/ca.crt /join

etcd=http://127.0.0.1:2379 peer=http://127.0.0.1:2380
etcd --data-dir /var/lib/etcd --logger zap --log-level warn --listen-client-urls $etcd --advertise-client-urls $etcd \
  --listen-peer-urls $peer --initial-advertise-peer-urls $peer --initial-cluster default=$peer &
# Watch cache off: with etcd older than 3.4.31 it breaks WatchList and watches with no version.
kube-apiserver --etcd-servers $etcd --watch-cache=false \
  --advertise-address "$NET.0.3" --service-cluster-ip-range "$NET.255.0/24" \
  --tls-cert-file pki/apiserver.crt --tls-private-key-file pki/apiserver.key --client-ca-file pki/ca.crt \
  --authorization-mode Node,RBAC --enable-admission-plugins NodeRestriction \
  --kubelet-client-certificate pki/apiserver-kubelet-client.crt \
  --kubelet-client-key pki/apiserver-kubelet-client.key --kubelet-preferred-address-types InternalIP \
  --service-account-issuer https://kubernetes.default.svc \
  --service-account-key-file pki/sa.pub --service-account-signing-key-file pki/sa.key &

export KUBECONFIG=$PWD/super-admin.conf
# await ARG...: waits for `kubectl get` to succeed, and ends the script if the API server has died.
api_server=$!
await() { until kubectl get "$@" >/dev/null 2>&1; do kill -0 $api_server; sleep 1; done; }
await --raw /readyz
client=(--leader-elect=false --secure-port 0)
kube-controller-manager --kubeconfig controller-manager.conf "${client[@]}" \
  --use-service-account-credentials --service-account-private-key-file pki/sa.key \
  --root-ca-file pki/ca.crt --cluster-signing-cert-file pki/ca.crt --cluster-signing-key-file pki/ca.key &
kube-scheduler --kubeconfig scheduler.conf "${client[@]}" &
bash /boot/network.sh &

kubectl create --filename /boot/addons.yaml
await serviceaccount default
# kube-proxy first waits half a minute for a Node of this machine's name.
until nft list table ip kube-proxy >/dev/null 2>&1; do sleep 1; done
touch /ready
wait -n
