objects:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {topology.kubernetes.io/zone: eu-1}}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}, spec: {unschedulable: true}}
cases:
  - name: makes the map of labels
    object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeName: n1}}
    expect:
      changes: {/metadata/labels/topology.kubernetes.io~1zone: eu-1}
  - name: keeps other labels
    object: {apiVersion: v1, kind: Pod, metadata: {labels: {app: web}}, spec: {nodeName: n1}}
    expect:
      changes: {/metadata/labels/topology.kubernetes.io~1zone: eu-1}
  - name: leaves an unscheduled pod alone
    object: ../reviews/pod-create-generatename.json
    expect: {changes: {}, warnings: []}
  - name: warns of a node that is gone
    object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeName: n3}}
    expect: {changes: {}, warnings: ["node n3: notFound"]}
  - name: denies a cordoned node
    object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeName: n2}}
    expect: {verdict: denied, message: node n2 is cordoned}
  - name: a panic's message reaches the host
    object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeName: 7}}
    expect: {verdict: failed, message: "panic: json: cannot unmarshal number"}
