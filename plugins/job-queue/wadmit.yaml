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
        lookups:
          - localqueues.kueue.x-k8s.io
          # The kinds that own the jobs above, or own such an owner.
          - appwrappers.workload.codeflare.dev
          - cronjobs.batch
          - jobsets.jobset.x-k8s.io
          - rayclusters.ray.io
          - rayjobs.ray.io
          - rayservices.ray.io
          - trainjobs.trainer.kubeflow.org
        settings:
          manageJobsWithoutQueueName: false
