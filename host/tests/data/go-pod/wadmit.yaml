modules: target/plugins
webhooks:
  - path: /mutate-pods
    timeoutSeconds: 30
    plugins:
      - module: go-pod.wasm
        settings: {proxy: "proxy:1", memory: 1Gi}
        lookups: [nodes]
        onRemove: fail
        limits: {timeout: 20s}
