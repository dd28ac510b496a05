webhooks:
  - path: /label-pods
    timeoutSeconds: 30
    plugins:
      - module: zone-label.wasm
        settings: {label: topology.kubernetes.io/zone}
        lookups: [nodes]
        limits: {timeout: 20s}
