# The format is that of pods.yaml.
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {app: web}}
  spec:
    replicas: 3
    minReadySeconds: 10
    selector: &selector {matchLabels: {app: web}}
    strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
    template: &web
      metadata: {labels: {app: web, track: stable}, annotations: {example.com/owner: shop}}
      spec:
        serviceAccountName: builder
        containers:
        - name: app
          image: nginx:1.27
          ports: [{name: http, containerPort: 80}]
          env: [{name: MODE, value: fast}]
          resources: {requests: {cpu: 100m}, limits: {cpu: '1'}}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
        volumes: [{name: tmp, emptyDir: {}}]
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: single}
  test: {change: {spec: {replicas: 2}}}
  spec:
    paused: true
    strategy: {type: Recreate}
    selector: &expression {matchExpressions: [{key: app, operator: In, values: [web, db]}, {key: canary, operator: DoesNotExist}]}
    template: &small
      metadata: {labels: {app: web}}
      spec: {containers: [{name: app, image: nginx}]}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web}
  spec: {replicas: 2, minReadySeconds: 5, selector: *selector, template: *web}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: small}
  spec: {selector: *expression, template: *small}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: owned
    labels: {app: web}
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: 0a1b2c3d-0000-4000-8000-000000000003, controller: true}]
  test: {only: CREATE}
  spec: {selector: *selector, template: *small}
- apiVersion: v1
  kind: ReplicationController
  metadata: {name: web}
  spec: {replicas: 2, minReadySeconds: 5, selector: {app: web}, template: *web}
- apiVersion: v1
  kind: ReplicationController
  metadata: {name: small}
  spec: {template: *small}
- apiVersion: v1
  kind: PodTemplate
  metadata: {name: web}
  template: *web
- apiVersion: v1
  kind: PodTemplate
  metadata: {name: small}
  template: *small
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db, labels: {app: db}}
  spec:
    serviceName: db
    replicas: 3
    ordinals: {start: 1}
    selector: {matchLabels: {app: db}}
    updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
    persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
    template:
      metadata: {labels: {app: db}}
      spec: {containers: [{name: app, image: postgres, volumeMounts: [{name: data, mountPath: /data}]}]}
    volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], storageClassName: slow, resources: {requests: {storage: 1Gi}}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: cache}
  spec: {serviceName: cache, podManagementPolicy: Parallel, updateStrategy: {type: OnDelete}, selector: *selector, template: *web}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: agent}
  spec:
    selector: {matchLabels: {app: agent}}
    updateStrategy: {rollingUpdate: {maxSurge: 10%, maxUnavailable: 0}}
    template:
      metadata: {labels: {app: agent}}
      spec:
        hostNetwork: true
        priorityClassName: batch-high
        tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}]
        containers: [{name: app, image: 'agent:2', ports: [{containerPort: 9100}], securityContext: {capabilities: {add: [CAP_SYS_ADMIN]}}}]
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: small}
  spec: {minReadySeconds: 5, updateStrategy: {type: OnDelete}, selector: *expression, template: *small}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: once}
  test: {status: {startTime: '2024-05-01T10:00:00Z', active: 1}}
  spec:
    activeDeadlineSeconds: 600
    ttlSecondsAfterFinished: 60
    template: &task
      spec: {restartPolicy: OnFailure, containers: [{name: app, image: busybox, command: [date]}]}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: queued, labels: {kueue.x-k8s.io/queue-name: main}}
  spec:
    suspend: true
    parallelism: 2
    manualSelector: true
    selector: *selector
    template:
      metadata: {labels: {app: web}}
      spec:
        restartPolicy: Never
        nodeSelector: {pool: batch}
        tolerations: [{key: spot, operator: Exists}]
        containers: [{name: app, image: busybox, resources: {requests: {cpu: '1'}}}]
- apiVersion: batch/v1
  kind: Job
  metadata: {name: indexed}
  spec: &indexed
    completionMode: Indexed
    completions: 8
    parallelism: 4
    backoffLimitPerIndex: 1
    maxFailedIndexes: 2
    successPolicy: {rules: [{succeededIndexes: '0,2-4', succeededCount: 2}]}
    podFailurePolicy:
      rules:
      - {action: FailIndex, onExitCodes: {containerName: app, operator: In, values: [1, 42]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: 'True'}]}
    template:
      spec: {restartPolicy: Never, containers: [{name: app, image: busybox}]}
- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: nightly, labels: {app: report}}
  spec:
    schedule: 30 2 * * mon-fri
    timeZone: Europe/Paris
    concurrencyPolicy: Forbid
    startingDeadlineSeconds: 300
    jobTemplate: {metadata: {labels: {app: report}}, spec: {backoffLimit: 2, template: *task}}
- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: hourly}
  spec: {schedule: '@hourly', jobTemplate: {spec: *indexed}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {minAvailable: 2, selector: *selector}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: db}
  spec: {maxUnavailable: 25%, unhealthyPodEvictionPolicy: AlwaysAllow, selector: *expression}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: web}
  spec:
    scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: web}
    minReplicas: 2
    maxReplicas: 10
    metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
    - {type: ContainerResource, containerResource: {name: memory, container: app, target: {type: AverageValue, averageValue: 1Gi}}}
    behavior:
      scaleDown: {stabilizationWindowSeconds: 300, selectPolicy: Min, policies: [{type: Percent, value: 10, periodSeconds: 60}]}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: queue}
  spec:
    scaleTargetRef: *target
    maxReplicas: 5
    metrics:
    - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: '100'}}}
    - {type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: web}, metric: {name: hits}, target: {type: Value, value: 2k}}}
    - {type: External, external: {metric: {name: depth, selector: {matchLabels: {queue: jobs}}}, target: {type: Value, value: '30'}}}
- apiVersion: autoscaling/v1
  kind: HorizontalPodAutoscaler
  metadata: {name: simple}
  spec: {scaleTargetRef: *target, minReplicas: 2, maxReplicas: 4, targetCPUUtilizationPercentage: 80}
