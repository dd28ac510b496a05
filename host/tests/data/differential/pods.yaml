# Valid objects. Each is created in a dry run, and also stored and updated in a dry run. `test` may say:
#   only: CREATE or UPDATE    since: the first Kubernetes 1.x that takes it    subresource: what the UPDATE writes
#   change: the UPDATE's merge patch    status: written once it is stored    deleted: it is being deleted
- apiVersion: v1
  kind: Pod
  metadata:
    generateName: web-5d4f8-
    labels: {app: web, pod-template-hash: 5d4f8}
    annotations: {prometheus.io/scrape: 'true'}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d4f8, uid: 0a1b2c3d-0000-4000-8000-000000000001, controller: true, blockOwnerDeletion: true}]
  spec:
    containers:
    - name: app
      image: nginx:1.27
      ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 9090}]
      resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 128Mi}}
      readinessProbe: {httpGet: {path: /ready, port: http, httpHeaders: [{name: X-Probe, value: '1'}]}}
      volumeMounts: [{name: kube-api-access-x7k2p, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}]
    volumes:
    - name: kube-api-access-x7k2p
      projected:
        sources:
        - serviceAccountToken: {path: token, expirationSeconds: 3607}
        - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
        - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
        - secret: {name: keys, items: [{key: tls.key, path: tls/key, mode: 256}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: plain}
  spec:
    automountServiceAccountToken: false
    containers: [{name: app, image: nginx}]
- apiVersion: v1
  kind: Pod
  metadata: {name: configured, labels: {app: web}}
  spec:
    automountServiceAccountToken: false
    serviceAccountName: builder
    imagePullSecrets: [{name: pull}]
    containers:
    - name: app
      image: registry.example/app:1
      command: [/app]
      args: [--verbose]
      workingDir: /srv
      env:
      - {name: MODE, value: fast}
      - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
      - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
      - {name: LEVEL, valueFrom: {configMapKeyRef: {name: conf, key: level, optional: true}}}
      - {name: TOKEN, valueFrom: {secretKeyRef: {name: keys, key: token}}}
      envFrom: [{prefix: CONF_, configMapRef: {name: conf}}, {secretRef: {name: keys}}]
      volumeMounts: [{name: conf, mountPath: /etc/app, subPath: app}, {name: tmp, mountPath: /tmp, subPathExpr: $(NODE)}]
      volumeDevices: [{name: data, devicePath: /dev/data}]
    volumes:
    - {name: conf, configMap: {name: conf, items: [{key: app.yaml, path: app/app.yaml}]}}
    - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    - {name: data, persistentVolumeClaim: {claimName: data}}
- apiVersion: v1
  kind: Pod
  metadata: {name: probed, labels: {app: web}}
  spec:
    automountServiceAccountToken: false
    activeDeadlineSeconds: 600
    readinessGates: [{conditionType: example.com/ready}]
    initContainers:
    - {name: setup, image: busybox, command: [sh, -c, 'true']}
    - {name: proxy, image: envoy, restartPolicy: Always, startupProbe: {grpc: {port: 9901, service: admin}}}
    containers:
    - name: app
      image: nginx
      livenessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 5, terminationGracePeriodSeconds: 10}
      readinessProbe: {exec: {command: [cat, /ready]}, successThreshold: 2}
      lifecycle: {postStart: {httpGet: {port: 80, path: /warm}}, preStop: {sleep: {seconds: 5}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: hardened, labels: {app: web}}
  spec:
    automountServiceAccountToken: false
    os: {name: linux}
    runtimeClassName: gvisor
    securityContext:
      runAsNonRoot: true
      runAsUser: 1000
      fsGroup: 2000
      fsGroupChangePolicy: OnRootMismatch
      supplementalGroups: [3000]
      seLinuxOptions: {level: 's0:c1,c2'}
      seccompProfile: {type: Localhost, localhostProfile: profiles/app.json}
      sysctls: [{name: net.ipv4.ip_local_port_range, value: 1024 65535}, {name: kernel.shm_rmid_forced, value: '1'}]
    containers:
    - name: app
      image: nginx
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        runAsGroup: 1000
        capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
        seccompProfile: {type: RuntimeDefault}
        appArmorProfile: {type: Localhost, localhostProfile: app}
- apiVersion: v1
  kind: Pod
  metadata: {name: agent, labels: {app: agent}}
  test: {status: {phase: Running}}
  spec:
    automountServiceAccountToken: false
    nodeName: node-1
    hostNetwork: true
    hostPID: true
    dnsPolicy: ClusterFirstWithHostNet
    priorityClassName: batch-high
    tolerations: [{operator: Exists}]
    containers:
    - name: app
      image: agent:2
      ports: [{containerPort: 9100, hostPort: 9100}, {containerPort: 53, protocol: UDP, hostIP: 10.0.0.1}]
      securityContext: {privileged: true}
      volumeMounts: [{name: data, mountPath: /host, mountPropagation: Bidirectional}]
    - {name: logs, image: fluent-bit, ports: [{containerPort: 2020}], volumeMounts: [{name: data, mountPath: /host, readOnly: true}]}
    volumes: [{name: data, hostPath: {path: /var/lib, type: Directory}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: gated, labels: {app: web, track: stable}}
  spec:
    automountServiceAccountToken: false
    schedulingGates: [{name: example.com/quota}, {name: ready}]
    nodeSelector: {kubernetes.io/os: linux}
    tolerations: [{key: gpu, operator: Equal, value: 'yes', effect: NoSchedule}]
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions: [{key: disk, operator: In, values: [ssd, nvme]}, {key: cores, operator: Gt, values: ['4']}]
            matchFields: [{key: metadata.name, operator: NotIn, values: [node-2]}]
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 10, preference: {matchExpressions: [{key: spot, operator: DoesNotExist}]}}]
    containers: [{name: app, image: nginx}]
- apiVersion: v1
  kind: Pod
  metadata: {name: spread, labels: {app: web, track: stable}}
  spec:
    automountServiceAccountToken: false
    schedulerName: packer
    affinity:
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: cache}}, namespaces: [default], matchLabelKeys: [track]}
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          podAffinityTerm: {topologyKey: kubernetes.io/hostname, namespaceSelector: {}, labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}
    topologySpreadConstraints:
    - {maxSkew: 1, minDomains: 2, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [track]}
    - {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, nodeTaintsPolicy: Honor}
    containers: [{name: app, image: nginx}]
- apiVersion: v1
  kind: Pod
  metadata: {name: trainer, annotations: {controller.kubernetes.io/pod-deletion-cost: '10'}}
  spec:
    automountServiceAccountToken: false
    restartPolicy: Never
    runtimeClassName: kata
    hostname: trainer-0
    subdomain: trainers
    shareProcessNamespace: true
    dnsPolicy: None
    dnsConfig: {nameservers: [10.0.0.10, 10.0.0.11], searches: [svc.example.com], options: [{name: ndots, value: '2'}]}
    hostAliases: [{ip: 10.0.0.1, hostnames: [db, db.example.com]}]
    resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
    containers:
    - name: app
      image: trainer:3
      resources: {limits: {cpu: '2', memory: 1Gi, example.com/gpu: '1', hugepages-2Mi: 4Mi, ephemeral-storage: 1Gi}, claims: [{name: gpu}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: windows}
  spec:
    automountServiceAccountToken: false
    os: {name: windows}
    hostNetwork: true
    securityContext: {windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM'}}
    containers: [{name: app, image: servercore, securityContext: {windowsOptions: {gmsaCredentialSpecName: web}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: stateful, labels: {app: db}}
  spec:
    automountServiceAccountToken: false
    containers: [{name: app, image: postgres, volumeMounts: [{name: data, mountPath: /data}, {name: keys, mountPath: /keys, readOnly: true, recursiveReadOnly: IfPossible}]}]
    volumes:
    - name: data
      ephemeral: {volumeClaimTemplate: {metadata: {labels: {app: db}}, spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}}}
    - {name: keys, secret: {secretName: keys, defaultMode: 256}}
    - {name: vault, csi: {driver: secrets.example.com, volumeAttributes: {role: db}, nodePublishSecretRef: {name: keys}}}
    - {name: shared, nfs: {server: nfs.example.com, path: /exports}}
    - {name: info, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}, {path: cpu, resourceFieldRef: {containerName: app, resource: limits.cpu}}]}}
- apiVersion: v1
  kind: Pod
  metadata: {name: legacy}
  test: {only: CREATE}
  spec:
    automountServiceAccountToken: false
    containers: [{name: app, image: nginx}]
    volumes:
    - {name: aws, awsElasticBlockStore: {volumeID: vol-1, partition: 1}}
    - {name: gce, gcePersistentDisk: {pdName: disk}}
    - {name: azure, azureDisk: {diskName: disk, diskURI: 'https://disks.example/a.vhd'}}
    - {name: share, azureFile: {secretName: keys, shareName: share}}
    - {name: iscsi, iscsi: {targetPortal: '10.0.0.2:3260', iqn: 'iqn.2001-04.com.example:disk', lun: 1}}
    - {name: fc, fc: {targetWWNs: [50060e801049cfd1], lun: 2}}
    - {name: rbd, rbd: {monitors: ['10.0.0.3:6789'], image: disk}}
    - {name: git, gitRepo: {repository: 'https://git.example/a.git', directory: src}}
    - {name: flex, flexVolume: {driver: example.com/lvm, options: {size: 1G}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: recent}
  test: {since: 34}
  spec:
    automountServiceAccountToken: false
    hostUsers: false
    resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {cpu: '1', memory: 512Mi}}
    securityContext: {supplementalGroupsPolicy: Strict, seLinuxChangePolicy: Recursive}
    containers:
    - {name: app, image: nginx, resources: {requests: {cpu: 100m}, limits: {memory: 256Mi}}, securityContext: {procMount: Unmasked}, env: [{name: 'log.level:1', value: x}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: leaving, labels: {app: web}, finalizers: [example.com/hold, example.com/audit]}
  test: {only: UPDATE, deleted: true}
  spec: {automountServiceAccountToken: false, nodeName: node-1, containers: [{name: app, image: nginx}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: debugged, labels: {app: web}}
  test:
    only: UPDATE
    subresource: ephemeralcontainers
    before: {spec: {ephemeralContainers: [{name: first, image: busybox}]}}
    change:
      spec:
        ephemeralContainers:
        - {name: first, image: busybox}
        - {name: debug, image: busybox, targetContainerName: app, stdin: true, tty: true, env: [{name: A, value: b}], volumeMounts: [{name: tmp, mountPath: /tmp}]}
  spec: {automountServiceAccountToken: false, containers: [{name: app, image: nginx}], volumes: [{name: tmp, emptyDir: {}}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: burstable}
  test: {only: UPDATE, since: 33, subresource: resize}
  spec:
    automountServiceAccountToken: false
    initContainers:
    - {name: setup, image: busybox, resources: {requests: {cpu: 100m}}}
    - {name: proxy, image: envoy, restartPolicy: Always, resources: {requests: {cpu: 100m, memory: 64Mi}}}
    containers:
    - name: app
      image: nginx
      resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: '1', memory: 1Gi}}
      resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: memory, restartPolicy: RestartContainer}]
- apiVersion: v1
  kind: Pod
  metadata: {name: guaranteed}
  test:
    only: UPDATE
    since: 33
    subresource: resize
    change: {spec: {containers: [{name: app, image: nginx, resources: {limits: {cpu: '2', memory: 1Gi}, requests: {cpu: '2', memory: 1Gi}}}]}}
  spec: {automountServiceAccountToken: false, containers: [{name: app, image: nginx, resources: {limits: {cpu: '1', memory: 1Gi}}}]}
