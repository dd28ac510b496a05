objects:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {topology.kubernetes.io/zone: a}}}
cases:
  - name: changes what the defaulter changed, and nothing that the types drop, add or respell
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        nodeName: n1
        hostNetwork: true
        hostIPC: false
        fromTheFuture: 9007199254740993
        containers:
          - {name: app, image: app, fromTheFuture: true, resources: {requests: {cpu: "0.5"}}}
    expect:
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: web, annotations: {zone: a}}
        spec:
          nodeName: n1
          hostNetwork: false
          hostIPC: false
          fromTheFuture: 9007199254740993
          containers:
            - {name: proxy, image: "proxy:1"}
            - {name: app, image: app, fromTheFuture: true, resources: {requests: {cpu: "0.5"}, limits: {memory: 1Gi}}}
          volumes: [{name: scratch, emptyDir: {}}]

  - name: warns of a node that is gone
    object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeName: n2, containers: [{name: proxy, image: p}]}}
    expect: {changes: {}, warnings: [the node is gone]}

  - name: denies with a StatusError
    object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {hostPID: true}}
    expect: {verdict: denied, message: 'Pod "web" is invalid: spec.hostPID: Forbidden: not here'}
