# The format is that of pods.yaml.
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: pending, labels: {app: db}}
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, selector: {matchLabels: {disk: ssd}}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: bound}
  test: {status: {phase: Bound, accessModes: [ReadWriteOncePod], capacity: {storage: 2Gi}}}
  spec: {accessModes: [ReadWriteOncePod], storageClassName: fast, volumeName: pv-1, volumeMode: Block, resources: {requests: {storage: 2Gi}}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: restored}
  spec:
    accessModes: [ReadWriteMany, ReadOnlyMany]
    storageClassName: slow
    dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly}
    resources: {requests: {storage: 1Gi}, limits: {storage: 5Gi}}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: conf, labels: {app: web}, finalizers: [example.com/hold]}
  data: {level: info, app.yaml: 'port: 80'}
  binaryData: {logo.png: iVBORw==}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: frozen}
  immutable: true
  data: {level: info}
- apiVersion: v1
  kind: Secret
  metadata: {name: opaque}
  data: {token: c2VjcmV0}
- apiVersion: v1
  kind: Secret
  metadata: {name: tls}
  type: kubernetes.io/tls
  immutable: true
  data: {tls.crt: Y2VydA==, tls.key: a2V5}
- apiVersion: v1
  kind: Secret
  metadata: {name: pull}
  type: kubernetes.io/dockerconfigjson
  stringData: {.dockerconfigjson: '{"auths":{}}'}
- apiVersion: v1
  kind: Secret
  metadata: {name: login}
  type: kubernetes.io/basic-auth
  stringData: {username: admin}
- apiVersion: v1
  kind: Secret
  metadata: {name: token, annotations: {kubernetes.io/service-account.name: builder}}
  type: kubernetes.io/service-account-token
- apiVersion: v1
  kind: ServiceAccount
  metadata: {name: robot, annotations: {example.com/role: deployer}}
  automountServiceAccountToken: false
  imagePullSecrets: [{name: pull}]
  secrets: [{name: token}]
- apiVersion: v1
  kind: ServiceAccount
  metadata: {name: bare}
- apiVersion: v1
  kind: Namespace
  metadata: {name: shop, labels: {team: shop, pod-security.kubernetes.io/enforce: baseline}}
- apiVersion: v1
  kind: Namespace
  metadata: {name: held, annotations: {example.com/owner: ops}}
  spec: {finalizers: [kubernetes, example.com/hold]}
- apiVersion: v1
  kind: Node
  metadata: {name: node-1, labels: {kubernetes.io/hostname: node-1, kubernetes.io/os: linux}}
  spec:
    podCIDR: 10.244.1.0/24
    podCIDRs: [10.244.1.0/24, 'fd00:1::/64']
    providerID: example://node-1
    taints: [{key: gpu, value: 'yes', effect: NoSchedule}, {key: example.com/drain, effect: NoExecute, timeAdded: '2024-05-01T10:00:00Z'}]
  status:
    capacity: {cpu: '4', memory: 16Gi, pods: '110'}
    addresses: [{type: InternalIP, address: 10.0.0.1}]
    conditions: [{type: Ready, status: 'True'}]
- apiVersion: v1
  kind: Node
  metadata: {name: node-2}
  spec: {unschedulable: true}
