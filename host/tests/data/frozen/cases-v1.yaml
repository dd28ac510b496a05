# Every key of a case file. Later releases must pass these cases unchanged.
config: config-v1.yaml
images:
  registry.example.com/app:1: {digest: "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08", platforms: [linux/arm64], manifest: {}}
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
cases:
  - name: changes and warnings
    path: /mutate
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: nginx, args: [x]}]}
    objects: &node
      - {apiVersion: v1, kind: Node, metadata: {name: n1}}
    expect:
      verdict: allowed
      changes: {/spec/hostname: h}
      warnings: [hello]

  - name: a whole object, with one removal allowed and one dropped
    settings:
      allowed: true
      patch: [{op: remove, path: /spec/containers/0/args}, {op: remove, path: /spec/containers/0/image}]
    object: *pod
    objects: *node
    images: {registry.example.com/other:1: {}}
    expect:
      dropped: [/spec/containers/0/image]
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, image: nginx}]}

  - name: a denial
    object: *pod
    oldObject: *pod
    operation: UPDATE
    subresource: status
    namespace: team-a
    user: alice
    groups: [tenants]
    dryRun: true
    expect: {verdict: denied, message: no node}

  - name: a failure
    settings: {error: cannot tell}
    object: *pod
    objects: *node
    expect: {verdict: failed, message: cannot tell}
