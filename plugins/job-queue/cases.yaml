objects:
  - apiVersion: kueue.x-k8s.io/v1beta1
    kind: LocalQueue
    metadata: {name: default, namespace: research}
  - apiVersion: ray.io/v1
    kind: RayJob
    metadata: {name: train, namespace: research, labels: {kueue.x-k8s.io/queue-name: gpu}}
  - apiVersion: ray.io/v1
    kind: RayCluster
    metadata: {name: serve, namespace: research, labels: {kueue.x-k8s.io/queue-name: gpu}}
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: nightly, namespace: research}
cases:
  - name: suspends a queued job and keeps the fields that it does not know
    object:
      apiVersion: ray.io/v1
      kind: RayJob
      metadata: {name: tune, namespace: web, labels: {kueue.x-k8s.io/queue-name: gpu}}
      spec: {futureField: {x: 1}}
    expect:
      changes: {/spec/suspend: true}

  - name: puts a job in its namespace's default queue
    object:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: report, namespace: research}
      spec: {suspend: false}
    expect:
      changes:
        /metadata/labels: {kueue.x-k8s.io/queue-name: default}
        /spec/suspend: true

  - name: leaves a job alone where there is no default queue
    object:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: report, namespace: web}
      spec: {suspend: false}
    expect:
      changes: {}

  - name: leaves the child of a queued job alone
    object:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata:
        name: train-cluster
        namespace: research
        ownerReferences: [{apiVersion: ray.io/v1, kind: RayJob, name: train, controller: true}]
      spec: {}
    expect:
      changes: {}

  - name: leaves the cleanup Job of a queued RayCluster alone
    object:
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: cleanup
        namespace: research
        ownerReferences: [{apiVersion: ray.io/v1, kind: RayCluster, name: serve, controller: true}]
      spec: {suspend: false}
    expect:
      changes: {}
      warnings: []

  - name: queues the Job of a CronJob
    object:
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: nightly-1
        namespace: research
        labels: {kueue.x-k8s.io/queue-name: gpu}
        ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: nightly, controller: true}]
      spec: {suspend: false}
    expect:
      changes: {/spec/suspend: true}

  - name: suspends a job without a queue when it manages them all
    settings: {manageJobsWithoutQueueName: true}
    object:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: report, namespace: web}
      spec: {suspend: false}
    expect:
      changes: {/spec/suspend: true}
