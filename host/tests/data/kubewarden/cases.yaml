objects:
  - {apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {team: x}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: b}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: one, namespace: a, labels: {k: v}}, data: {size: "1", more: "2"}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: two, namespace: a}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: two, namespace: b, labels: {k: v}}}
  - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: a}, data: {token: eA==}}
  - {apiVersion: v1, kind: Node, metadata: {name: n1}, status: {nodeInfo: {architecture: arm64}}}
images:
  r.io/app:1:
    digest: &index sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    manifest:
      schemaVersion: 2
      manifests:
        - &entry {mediaType: application/vnd.oci.image.manifest.v1+json, size: 1, digest: *index, platform: {os: windows, architecture: amd64}}
        - {<<: *entry, digest: &linux "sha256:bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", platform: {os: linux, architecture: amd64}}
        - {<<: *entry, digest: *linux, platform: {os: linux, architecture: arm64}}
  r.io/app:linux:
    digest: *linux
    manifest: {schemaVersion: 2, config: *entry, layers: [*entry]}
    config: {os: linux, architecture: amd64, rootfs: {type: layers, diff_ids: []}, history: [], config: {User: "1000"}}

cases:
  - name: a validating policy allows, with no settings given
    path: /no-latest
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: {name: p, namespace: a}
      spec: {containers: [{name: app, image: "nginx:1"}]}
  - name: it denies with its message and warning
    path: /no-latest
    object: {<<: *pod, spec: {containers: [{name: app, image: "nginx:latest"}]}}
    expect: {verdict: denied, message: container app uses the tag latest, warnings: [pin your images]}
  - name: the same module on another path has its own settings
    path: /no-edge
    object: {<<: *pod, spec: {containers: [{name: a, image: "a:latest"}, {name: b, image: "b:edge"}]}}
    expect: {verdict: denied, message: container b uses the tag edge}
  - name: its panic is a failure and no denial
    path: /no-latest
    object: {<<: *pod, spec: {containers: [{name: app, image: panic}]}}
    expect: {verdict: failed, message: trap}
  - name: it decodes a request whose object is null
    path: /no-latest
    object: *pod
    operation: DELETE
    expect: {verdict: allowed}
  - name: it decodes a request whose options are null
    path: /no-latest
    object: ../reviews/pod-exec-connect.json
    expect: {verdict: allowed}

  - name: fields that its types do not know are kept
    path: /typed
    object: {<<: *pod, spec: {containers: [{name: app, image: "nginx:1", future: 1}], hostnameOverride: h}}
    expect:
      changes: {/spec/containers/0/image: "m.io/nginx:1"}
      dropped: [/spec/containers/0/future, /spec/hostnameOverride]
  - name: a removal is dropped
    path: /typed
    object: &debug {<<: *pod, spec: {containers: [{name: app, image: "nginx:1", env: [{name: DEBUG, value: x}, {name: B, value: z}]}]}}
    expect: {changes: {/spec/containers/0/image: "m.io/nginx:1"}, dropped: [/spec/containers/0/env/0]}
  - name: allowRemove permits it
    path: /typed-may-remove
    object: *debug
    expect:
      object: {<<: *pod, spec: {containers: [{name: app, image: "m.io/nginx:1", env: [{name: B, value: z}]}]}}
  - name: onRemove fails it
    path: /typed-must-not-remove
    object: *debug
    expect: {verdict: failed, message: /spec/containers/0/env/0}
  - name: a change on a validating webhook is a failure
    path: /typed-validating
    object: *pod
    expect: {verdict: failed, message: a validating webhook cannot patch}
  - name: a round trip that only forgets a null is no change
    path: /typed-validating
    object: {<<: *pod, spec: {containers: [{name: app, image: m.io/a}], nodeName: null}}
    expect: {verdict: allowed}
  - name: a decoding error gives its reason
    path: /typed
    object: {<<: *pod, spec: {containers: [{name: 7}]}}
    expect: {verdict: failed, message: "invalid type: integer"}

  - name: a lookup allows
    path: /context
    object: *pod
    expect: {verdict: allowed}
  - name: a lookup denies
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: b}}
    expect: {verdict: denied, message: namespace b has no team}
  - name: nothing is read without a grant
    path: /context-without-grants
    object: *pod
    expect: {verdict: failed, message: do not grant namespaces}
  - name: get gives the whole object
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: get, about: "one"}}}
    expect: {verdict: denied, message: 'one {"k": "v"} {"more": "2", "size": "1"}'}
  - name: a miss has Kubewarden's wording
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: get, about: "none"}}}
    expect: {verdict: denied, message: 'Cannot find v1/ConfigMap named ''none'' inside of namespace ''Some("a")'''}
  - name: a list is masked, but never its metadata
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: list, about: "k=v"}}}
    expect: {verdict: denied, message: '[one {"k": "v"} {"size": "1"}]'}
  - name: a list spans namespaces and selects by field
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: list-all, about: "metadata.name=two"}}}
    expect: {verdict: denied, message: '[two {} {}; two {"k": "v"} {}]'}
  - name: a node decodes as a typed Node
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: node, about: "n1"}}}
    expect: {verdict: denied, message: 'arm64'}
  - name: a Secret is read where it is granted
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: secret, about: "s"}}}
    expect: {verdict: denied, message: 'token'}
  - name: and nowhere else
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: b, annotations: {ask: secret, about: "s"}}}
    expect: {verdict: denied, message: 'do not grant secrets'}
  - name: a digest
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: digest, about: "r.io/app:1"}}}
    expect: {verdict: denied, message: 'sha256:aaaa'}
  - name: an index
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: manifest, about: "r.io/app:1"}}}
    expect: {verdict: denied, message: '3 images'}
  - name: a manifest
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: manifest, about: "r.io/app:linux"}}}
    expect: {verdict: denied, message: '1 layers'}
  - name: the config of an index is that of its Linux image
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: config, about: "r.io/app:1"}}}
    expect: {verdict: denied, message: 'bbbb runs as 1000'}
  - name: an image that is not there
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: digest, about: "r.io/app:2"}}}
    expect: {verdict: denied, message: 'no such image'}
  - name: a registry that is not granted
    path: /context-without-grants
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: digest, about: "r.io/app:1"}}}
    expect: {verdict: denied, message: 'notGranted'}
  - name: any other call is an error that the policy can handle
    path: /context
    object: {<<: *pod, metadata: {name: p, namespace: a, annotations: {ask: dns, about: "localhost"}}}
    expect: {verdict: denied, message: 'net/v1/dns_lookup_host is not supported'}

  - name: Go's nulls are not sent, and its other zero values are
    path: /go
    object: *pod
    expect:
      changes:
        /metadata/labels: {language: go}
        /spec/containers/0/resources: {}
        /spec/hostname: ""
        /spec/hostPID: false
  - name: those do not count as a change to a frozen pod
    path: /go
    object: *pod
    oldObject: *pod
    expect: {verdict: allowed}
  - name: WASI gives a clock and sleep, and no files or environment
    path: /go
    object: {<<: *pod, metadata: {name: p, annotations: {do: wasi}}}
    expect: {verdict: denied, message: slept=true dated=true files=false environment=0}
  - name: Go's panic is a failure with its message
    path: /go
    object: {<<: *pod, metadata: {name: p, annotations: {do: panic}}}
    expect: {verdict: failed, message: "panic: told to"}
  - name: a sleep past the deadline is a timeout
    path: /go
    object: {<<: *pod, metadata: {name: p, annotations: {do: hang}}}
    expect: {verdict: failed, message: timeout}
