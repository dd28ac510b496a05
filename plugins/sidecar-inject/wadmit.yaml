version: 1
webhooks:
  - path: /sidecar-inject
    type: mutating
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
    plugins:
      - module: sidecar-inject.wasm
        lookups: [jobs.batch]          # what stands between a pod and its Trial
        settings:
          ancestor: {group: kubeflow.org, kind: Trial}
          containers:
            - name: metrics-collector
              image: registry.example.com/metrics-collector:1
              args: [-t, "${owner.name}", -m, "${pod.annotations.metrics:-accuracy}", -path, /var/log/katib/metrics.log]
              volumeMounts: [{name: metrics-volume, mountPath: /var/log/katib}]
          volumes: [{name: metrics-volume, emptyDir: {}}]
          targetContainers: [training-container]
          volumeMounts: [{name: metrics-volume, mountPath: /var/log/katib}]
          shareProcessNamespace: true
