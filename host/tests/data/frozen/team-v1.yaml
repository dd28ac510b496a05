# A file of team search in config-v1-include.yaml. This file is never changed.
webhooks:
  - path: /label-pods
    failurePolicy: Fail
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    plugins:
      - module: label.wasm
        lookups: [configmaps]
        registries: [mirror.example.com]
        limits: {timeout: 2s}
