apiVersion: v1
kind: Node
metadata:
  name: arm
  uid: u
  labels: {pool: a, 'odd"key': 'odd"value'}
  annotations: {note: kept}
  managedFields: [{manager: kubelet}]
spec: {podCIDR: 10.0.0.0/24, unschedulable: true, taints: [{key: k, effect: NoSchedule}]}
status:
  capacity: {cpu: "4"}
  allocatable: {cpu: "3"}
  images: [{names: [nginx]}]
  conditions: [{type: DiskPressure, status: "False"}, {type: Ready, status: "True", reason: r}]
  nodeInfo: {architecture: arm64, operatingSystem: linux, kubeletVersion: v1.34.3, bootID: b}
---
{apiVersion: v1, kind: Node, metadata: {name: amd, labels: {pool: b, kubernetes.io/arch: amd64}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: a}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: a, managedFields: []}, data: {k: v}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: z, namespace: a, labels: {app: web}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: b}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: z, namespace: b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: v}}
---
{apiVersion: zoo.io/v1, kind: Goose, metadata: {name: g}, spec: {big: 9223372036854775807}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: geese.zoo.io}
spec: {group: zoo.io, scope: Namespaced, names: {kind: Goose, plural: geese}}
---
{apiVersion: zoo.io/v1, kind: FeedingPolicy, metadata: {name: p}}
---
{apiVersion: wadmit.dev/v1, kind: Image, image: nginx, platforms: [linux/arm64, linux/amd64]}
