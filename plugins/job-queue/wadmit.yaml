version: 1
webhooks:
  - path: /job-queue
    type: mutating
    rules:
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs]
        operations: [CREATE]
      - apiGroups: [ray.io]
        apiVersions: [v1]
        resources: [rayjobs, rayclusters]
        operations: [CREATE]
    plugins:
      - module: job-queue.wasm
        lookups: [localqueues.kueue.x-k8s.io, rayjobs.ray.io]
        settings:
          manageJobsWithoutQueueName: false
