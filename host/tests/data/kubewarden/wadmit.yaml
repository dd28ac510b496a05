webhooks:
  - path: /no-latest
    type: validating
    rules: &pods [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: ["*"]}]
    plugins:
      - {module: no-latest.wasm, limits: &slow {timeout: 8s}}
  - path: /no-edge
    type: validating
    rules: *pods
    plugins: [{module: no-latest.wasm, settings: {tag: edge}, limits: *slow}]
  - path: /typed
    rules: *pods
    plugins:
      - &typed {module: typed-pod.wasm, settings: {prefix: m.io/, removeEnv: DEBUG}, limits: *slow}
  - path: /typed-may-remove
    rules: *pods
    plugins: [{<<: *typed, allowRemove: [/spec/containers/*/env]}]
  - path: /typed-must-not-remove
    rules: *pods
    plugins: [{<<: *typed, onRemove: fail}]
  - path: /typed-validating
    type: validating
    rules: *pods
    plugins: [*typed]
  - path: /context
    type: validating
    rules: *pods
    plugins:
      - module: context.wasm
        lookups: [namespaces, configmaps, nodes, {resource: secrets, namespaces: [a]}]
        registries: [r.io]
        limits: *slow
  - path: /context-without-grants
    type: validating
    rules: *pods
    plugins: [{module: context.wasm, limits: *slow}]
  - path: /go
    rules: *pods
    plugins: [{module: go-policy.wasm, limits: *slow}]
