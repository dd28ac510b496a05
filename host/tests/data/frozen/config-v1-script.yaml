webhooks:
  - path: /mutate
    plugins:
      - module: script.wasm
        settings: {team: platform}
        settingsFiles: {script: script-v1.js}
        lookups: [nodes]
        limits: {timeout: 8s}
