version: 1
webhooks:
  - path: /mutate-pods
    type: mutating
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
    plugins:
      # For a cluster, write /plugins/script.wasm, which is the copy that comes with wadmit.
      - module: script.wasm
        name: "{{name}}"
        settingsFiles:
          script: "{{name}}.js"
        settings:
          team: platform
