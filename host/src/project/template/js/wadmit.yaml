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
      # In the image, this module is /plugins/script.wasm.
      - module: script.wasm
        name: "{{name}}"
        settingsFiles:
          script: "{{name}}.js"
        settings:
          team: platform
