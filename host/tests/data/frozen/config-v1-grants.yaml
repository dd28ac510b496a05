version: 1
webhooks:
  - path: /p
    plugins:
      - module: p.wasm
        lookups: [{resource: subjectaccessreviews.authorization.k8s.io, namespaces: [shop]}]
        registries: [{host: registry.example.com, trustedRoot: root.json}]
