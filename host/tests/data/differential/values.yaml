# Values for generated patches, beyond those that the subjects and the schemas hold. Right and wrong ones are mixed.

# What someone might write in a field of this name.
fields:
  accessModes: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany, ReadWriteOncePod]
  action: [Restart, FailJob, Count]
  add: [NET_ADMIN, SYS_ADMIN, CAP_SYS_ADMIN]
  apiGroup: ['', example.com, snapshot.storage.k8s.io]
  apiVersion: [v1, apps/v1, v2]
  cidr: [0.0.0.0/0, 10.1.0.0/16, 10.0.0.1/8, '2001:db8::/32']
  clusterIP: [None, 10.96.0.60]
  clusterIPs: [None, 10.96.0.60]
  except: [10.2.0.0/16, 10.0.0.0/8, 192.0.2.0/24]
  externalIPs: [192.0.2.11, 0.0.0.0, 169.254.1.1, '2001:db8::2']
  fieldPath: [metadata.uid, status.podIP, status.hostIPs, spec.serviceAccountName, metadata.annotations, "metadata.labels['app']", status.phase]
  finalizers: [example.com/cleanup, cleanup, orphan, foregroundDeletion, kubernetes]
  host: [api.example.com, '*.shop.example.com', 192.0.2.1]
  image: ['mirror.example/nginx:1.27', 'nginx@sha256:0123', busybox]
  ipFamilies: [IPv4, IPv6]
  kind: [PersistentVolumeClaim, VolumeSnapshot, Deployment, User]
  loadBalancerIP: [192.0.2.20]
  managedBy: [example.com/queue, kubernetes.io/job-controller]
  matchLabelKeys: [app, track, pod-template-hash]
  medium: [Memory, HugePages, HugePages-2Mi]
  mismatchLabelKeys: [app, track, tenant]
  mountPath: [/certs, /var/log, /tmp]
  name: [added, extra-1, app, tmp, data]
  namespace: [default, shop]
  operator: [In, NotIn, Exists, DoesNotExist]
  podCIDR: [10.244.2.0/24]
  podCIDRs: [10.244.2.0/24, 'fd00:2::/64']
  policyTypes: [Ingress, Egress]
  priorityClassName: [batch-high, batch-low, system-node-critical]
  recursiveReadOnly: [Disabled, IfPossible, Enabled]
  resource: [requests.cpu, limits.ephemeral-storage, requests.hugepages-2Mi, cpu]
  restartPolicy: [Always, Never, OnFailure, NotRequired, RestartContainer]
  schedule: ['*/5 * * * *', '0 0 1 jan ?', '@every 1h', '0 0 * * 7', '60 * * * *', '* * * *', '0 0 0 * * *', 'TZ=UTC 0 0 * * *']
  seLinuxChangePolicy: [Recursive, MountOption]
  selectPolicy: [Max, Min, Disabled]
  serviceAccount: [default, builder]
  serviceAccountName: [default, builder]
  signerName: [example.com/signer]
  succeededIndexes: ['1', 0-7, '3,1', 0-8]
  timeZone: [UTC, Asia/Tokyo, Local, Mars/Olympus]
  trafficDistribution: [PreferClose, PreferSameZone, PreferSameNode]
  volumeAttributesClassName: [gold]

# Keys for a map of this name. Any map may get one of `any`.
keys:
  any: [team, example.com/added, app, A_b.c, no good, Example.com/a, a/b/c, -a, '', ..data, kubernetes.io/a]
  annotations:
  - container.apparmor.security.beta.kubernetes.io/app
  - container.seccomp.security.alpha.kubernetes.io/app
  - controller.kubernetes.io/pod-deletion-cost
  - kubernetes.io/config.mirror
  - kubernetes.io/ingress.class
  - seccomp.security.alpha.kubernetes.io/pod
  - service.beta.kubernetes.io/load-balancer-source-ranges
  - service.kubernetes.io/topology-aware-hints
  - volume.beta.kubernetes.io/storage-class
  labels: [app.kubernetes.io/name, job-name, batch.kubernetes.io/controller-uid, kubernetes.io/metadata.name, canary]
  limits: &resources [cpu, memory, ephemeral-storage, storage, hugepages-2Mi, hugepages-1Gi, example.com/gpu, gpu, requests.example.com/gpu]
  requests: *resources
  overhead: *resources

# Values at and beyond the edges, by type.
edges:
  text: [' ', ' a', 'a ', Upper, under_score, a.b, a.b., -a, a-, a--b, 1a, '123', a/b, a/b/c, /abs, /a/../b, //a, ../up, ., .., ..a, 'a:b', a=b,
    a@b.c, no good!, 50%, '*', é, "a\nb", 'true', None, 10.0.0.300, 010.0.0.1, 192.0.2.7, '::ffff:192.0.2.7', '2001:DB8::7', 192.0.2.0/33, 'https://example.com/a']
  integer: [-1, -2, 0, 1, 2, 10, 100, 101, 255, 256, 511, 512, 599, 600, 1801, 3601, 8080, 30020, 65535, 65536, 86401, 100001,
    2147483647, 2147483648, -2147483649, 4294967297, 9223372036854775807]
  number: [-1, 0, 0.25, 1, 1.5, 1.0e+30]
  quantity: ['0', '-1', 1m, 0.5m, 1500m, '3', 3, 0.5, 1e3, 1Ki, 3Mi, 1024Mi, 100Gi, 1G, 1GB, 1.5.0, 1 Gi, 9E, '+1']
  intOrString: [-1, 0, 1, 100, 8080, 65536, 2147483648, 0%, 50%, 100%, 101%, -5%, 1.5%, '80', http, HTTP, a--b, much-too-long-a-name, 10s]
  time: ['2024-05-01T12:00:00+02:00', '2024-05-01T10:00:00.5Z', '2031-01-01T00:00:00.000000Z', '2024-05-01', '2024-13-01T00:00:00Z', '2024-05-01 10:00:00', yesterday]
  bytes: [YQ==, e30=, W10=, YQ, "YQ==\n", not base64, -_-_]
  any: [text, 7, 1.5, true, {a: b}, [a], [{name: x}], [null], [1]]
