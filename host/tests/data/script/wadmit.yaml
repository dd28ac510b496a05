webhooks:
  - path: /p
    timeoutSeconds: 30
    plugins:
      - module: script.wasm
        settingsFiles: {script: documented.js}
        lookups: [namespaces, nodes]
        allowRemove: [/spec/gone]
        limits: {timeout: 3s, memory: 16Mi}
