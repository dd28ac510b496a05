objects:
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: tune-1-job
      namespace: research
      ownerReferences: [{apiVersion: kubeflow.org/v1beta1, kind: Trial, name: tune-1, controller: true}]
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: report, namespace: research}
cases:
  - name: gives a Trial's pod the collector and a volume that they share
    namespace: research
    object:
      apiVersion: v1
      kind: Pod
      metadata:
        generateName: tune-1-job-
        ownerReferences: [{apiVersion: batch/v1, kind: Job, name: tune-1-job, controller: true}]
      spec:
        containers: [{name: training-container, image: train}]
    expect:
      changes:
        /spec/containers/0/volumeMounts: [{name: metrics-volume, mountPath: /var/log/katib}]
        /spec/containers/1:
          name: metrics-collector
          image: registry.example.com/metrics-collector:1
          args: [-t, tune-1, -m, accuracy, -path, /var/log/katib/metrics.log]
          volumeMounts: [{name: metrics-volume, mountPath: /var/log/katib}]
        /spec/shareProcessNamespace: true
        /spec/volumes: [{name: metrics-volume, emptyDir: {}}]

  - name: leaves a pod alone that opts out
    namespace: research
    object:
      apiVersion: v1
      kind: Pod
      metadata:
        generateName: tune-1-job-
        labels: {sidecar-inject: "false"}
        ownerReferences: [{apiVersion: batch/v1, kind: Job, name: tune-1-job, controller: true}]
      spec:
        containers: [{name: training-container, image: train}]
    expect:
      changes: {}

  - name: leaves the pods of other Jobs alone
    namespace: research
    object:
      apiVersion: v1
      kind: Pod
      metadata:
        generateName: report-
        ownerReferences: [{apiVersion: batch/v1, kind: Job, name: report, controller: true}]
      spec:
        containers: [{name: training-container, image: train}]
    expect:
      changes: {}

  - name: puts a native sidecar first in a pod chosen by label
    settings:
      selector: {mesh: "on"}
      initContainers: [{name: proxy, image: proxy, restartPolicy: Always}]
      initContainersPosition: first
      env: [{name: NAMESPACE, value: "${pod.namespace}"}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop, labels: {mesh: "on"}}
      spec:
        initContainers: [{name: setup, image: setup}]
        containers: [{name: app, image: app}]
    expect:
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop, labels: {mesh: "on"}}
        spec:
          initContainers: [{name: proxy, image: proxy, restartPolicy: Always}, {name: setup, image: setup}]
          containers: [{name: app, image: app, env: [{name: NAMESPACE, value: shop}]}]
