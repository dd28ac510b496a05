objects:
  - apiVersion: v1
    kind: Node
    metadata: {name: intel, labels: {pool: intel, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}
    status: {nodeInfo: {operatingSystem: linux, architecture: amd64}}
  - apiVersion: v1
    kind: Node
    metadata: {name: arm, labels: {kubernetes.io/os: linux, kubernetes.io/arch: arm64}}
    status: {nodeInfo: {operatingSystem: linux, architecture: arm64}}
images:
  harbor.example.com/quay/acme/multi:1: {platforms: [linux/amd64, linux/arm64]}
  harbor.example.com/quay/acme/intel:1: {platforms: [linux/amd64]}
cases:
  - name: mirrors Docker Hub, but not what is excluded
    object:
      apiVersion: v1
      kind: Pod
      metadata: {generateName: web-}
      spec:
        initContainers: [{name: setup, image: busybox}]
        containers: [{name: app, image: "nginx:1.27"}, {name: shell, image: ubuntu}]
    expect:
      changes:
        /spec/initContainers/0/image: harbor.example.com/hub/library/busybox:latest
        /spec/containers/0/image: harbor.example.com/hub/library/nginx:1.27

  - name: mirrors only what the mirror has for every node that the pod may land on
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
          - {name: multi, image: "quay.io/acme/multi:1"}
          - {name: intel, image: "quay.io/acme/intel:1"}
          - {name: absent, image: "quay.io/acme/absent:1"}
    expect:
      changes:
        /spec/containers/0/image: harbor.example.com/quay/acme/multi:1

  - name: mirrors an amd64 image for a pod that selects amd64 nodes
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        nodeSelector: {pool: intel}
        containers: [{name: intel, image: "quay.io/acme/intel:1"}]
    expect:
      changes:
        /spec/containers/0/image: harbor.example.com/quay/acme/intel:1

  - name: leaves an amd64 image alone on an arm64 node
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {nodeName: arm, containers: [{name: intel, image: "quay.io/acme/intel:1"}]}
    expect:
      changes: {}

  - name: admits a pod whose node is gone
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {nodeName: gone, containers: [{name: intel, image: "quay.io/acme/intel:1"}]}
    expect:
      changes:
        /spec/containers/0/image: harbor.example.com/quay/acme/intel:1

  - name: mirrors a debug container without restarting the others
    subresource: ephemeralcontainers
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: nginx}]}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: nginx}]
        ephemeralContainers: [{name: debug, image: busybox}]
    expect:
      changes:
        /spec/ephemeralContainers/0/image: harbor.example.com/hub/library/busybox:latest
