# Every key of version 1. Later releases must read this file, unchanged, to the same meaning.
version: 1
modules: modules
exempt:
  namespaces: [monitoring]
  users: [on-call]
  groups: [platform]
  system: true
  label: example.com/no-admission
webhooks:
  - path: /mutate
    type: mutating
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE], scope: Namespaced}
    namespaceSelector: {matchLabels: {tier: tenant}}
    objectSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}
    matchConditions: [{name: always, expression: "true"}]
    matchPolicy: Exact
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 30
    failurePolicy: Fail
    checkFinalizerRemoval: true
    exempt: {namespaces: [ci]}
    plugins:
      - module: guest-v1.wasm
        name: guest
        settings: {allowed: true, patch: [{op: add, path: /spec/hostname, value: h}], warnings: [hello], auditAnnotations: {a: b}}
        lookups:
          - nodes
          - {resource: rayjobs.ray.io, namespaces: [a], names: [b]}
        registries:
          - registry.example.com
          - {host: "mirror.example.com:5000", authSecret: platform/pull, authHosts: [auth.example.com]}
        allowRemove: [/spec/containers/*/args]
        onRemove: drop
        mode: enforce
        onFailure: error
        limits: {timeout: 20s, memory: 1Mi}
