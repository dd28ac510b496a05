config: config-v1-script.yaml
objects:
  - apiVersion: v1
    kind: Node
    metadata: {name: n1, labels: {kubernetes.io/os: linux, kubernetes.io/arch: arm64}}
cases:
  - name: has every global
    object: &pod {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: "m.io/a:latest"}]}}
    expect:
      warnings: [CREATE]
      changes:
        /metadata/annotations:
          image: m.io/a:latest,m.io,a,latest,
          memory: 1536Mi
          compared: true,0,1
          nodes: Node,,1
          found: linux/arm64,n1

  - name: denies
    object: {<<: *pod, spec: {hostNetwork: true}}
    expect: {verdict: denied, message: no host network}
