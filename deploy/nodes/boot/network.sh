#!/usr/bin/env bash
# Lets this machine reach every node's pods, and then serves the Services' addresses.
set -euo pipefail

for host in {11..19}; do
  [[ $HOSTNAME == "node-${host#1}" ]] || ip route add "$NET.$host.0/24" via "$NET.0.$host"
done

# The zeros keep it from tuning connection tracking, which all containers share.
exec kube-proxy --kubeconfig /join/kube-proxy.conf --proxy-mode nftables --oom-score-adj 0 \
  --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
