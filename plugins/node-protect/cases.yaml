cases:
  - name: denies a tenant's change to a protected label
    user: alice
    groups: [tenants]
    oldObject: {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {pool: shared}}}
    object: {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {pool: alice}}}
    expect:
      verdict: denied
      message: the node label pool is protected and cannot be changed

  - name: denies the removal of an annotation that the pattern protects
    user: alice
    groups: [tenants]
    oldObject: {apiVersion: v1, kind: Node, metadata: {name: n1, annotations: {example.com/owner: ops}}}
    object: {apiVersion: v1, kind: Node, metadata: {name: n1}}
    expect:
      verdict: denied
      message: the node annotation example.com/owner is protected and cannot be removed

  - name: lets a tenant set other labels
    user: alice
    groups: [tenants]
    oldObject: {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {pool: shared}}}
    object: {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {pool: shared, cache: warm}}}
    expect:
      verdict: allowed

  - name: never binds a kubelet, even one in a listed group
    user: system:node:n1
    groups: [system:nodes, tenants]
    oldObject: {apiVersion: v1, kind: Node, metadata: {name: n1}}
    object: {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {pool: shared}}}
    expect:
      verdict: allowed
