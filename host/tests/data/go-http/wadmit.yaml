webhooks:
  - path: /teapot
    timeoutSeconds: 30
    plugins:
      - module: teapot.wasm
        limits: {timeout: 20s}
