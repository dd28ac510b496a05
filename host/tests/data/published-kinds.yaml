# An object of each built-in kind whose published `required` and `enum` the guard trusts.
{apiVersion: v1, kind: Endpoints, subsets: [{addresses: [{ip: 10.0.0.1}], notReadyAddresses: [{ip: 10.0.0.2}], ports: [{port: 80, protocol: TCP}]}]}
---
{apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: "1"}}]}}
---
apiVersion: v1
kind: ResourceQuota
spec:
  hard: {pods: "1"}
  scopes: [BestEffort]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [a]}]}
---
apiVersion: v1
kind: PersistentVolume
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Retain
  volumeMode: Filesystem
  csi: {driver: a.example.com, volumeHandle: a}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}
status: {phase: Bound}
---
{apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /a, type: Directory}}}
---
{apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], nfs: {server: a, path: /a}}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
addressType: IPv4
endpoints: [{addresses: [10.0.0.1], hints: {forZones: [{name: a}]}}]
ports: [{port: 80, protocol: TCP}]
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a, parameters: {kind: A, name: a}}}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a, scheduling: {tolerations: [{key: a, operator: Exists, effect: NoSchedule}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
rules: [{nonResourceURLs: [/a], verbs: [get]}]
aggregationRule: {clusterRoleSelectors: [{matchExpressions: [{key: a, operator: Exists}]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: a}
subjects: [{kind: ServiceAccount, name: a}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: a}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: a}]
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1, preemptionPolicy: Never}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
provisioner: example.com/a
reclaimPolicy: Retain
volumeBindingMode: Immediate
allowedTopologies: [{matchLabelExpressions: [{key: a, values: [a]}]}]
