# A new kubelet asks for its certificate, and is given it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: bootstrappers}
rules:
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests, certificatesigningrequests/nodeclient]
    verbs: [create, get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: bootstrappers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bootstrappers}
subjects: [{kind: Group, name: "system:bootstrappers"}]
---
# The network plugin's agent. Like Calico's and Flannel's, it annotates its Node before it installs the
# CNI config. So a webhook that blocks this pod or that write keeps the node from becoming Ready.
apiVersion: v1
kind: ServiceAccount
metadata: {name: cni, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cni}
rules: [{apiGroups: [""], resources: [nodes], verbs: [get, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cni}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cni}
subjects: [{kind: ServiceAccount, name: cni, namespace: kube-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cni, namespace: kube-system}
spec:
  selector: {matchLabels: {app: cni}}
  template:
    metadata: {labels: {app: cni}}
    spec:
      serviceAccountName: cni
      hostNetwork: true
      tolerations: [{operator: Exists}]
      containers:
        - name: cni
          image: library/busybox
          command:
            - sh
            - -c
            - |
              until /node/bin/kubectl annotate --overwrite node "$NODE" example.com/network=up; do sleep 1; done
              busybox cp /node/cni/pods.conflist /node/cni/net.d
              exec sleep inf
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          volumeMounts:
            - {name: bin, mountPath: /node/bin, readOnly: true}
            - {name: cni, mountPath: /node/cni}
      volumes:
        - {name: bin, hostPath: {path: /usr/local/bin}}
        - {name: cni, hostPath: {path: /etc/cni}}
