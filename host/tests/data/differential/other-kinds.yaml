# Built-in kinds of which the guard knows only the schema. The format is that of pods.yaml.
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: 'shop:readers'}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
  subjects: [{kind: ServiceAccount, name: builder, namespace: default}, {kind: Group, name: shop}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: reader}
  rules: [{apiGroups: [''], resources: [pods], verbs: [get, list]}]
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata: {name: leader}
  spec: {holderIdentity: web-0, leaseDurationSeconds: 15, renewTime: '2024-05-01T10:00:00.000000Z'}
- apiVersion: v1
  kind: LimitRange
  metadata: {name: claims}
  test: {only: CREATE}
  spec: {limits: [{type: Container, max: {cpu: '2'}, min: {cpu: 10m}}]}
- apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: web}
  addressType: IPv4
  endpoints: [{addresses: [10.244.1.5], conditions: {ready: true}}]
  ports: [{name: http, port: 80}]
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: local}
  provisioner: csi.example.com
  parameters: {type: ssd}
