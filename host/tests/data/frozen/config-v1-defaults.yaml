# The defaults of version 1, and the keys that the other file cannot load without further files.
webhooks:
  - path: /least
    plugins:
      - module: least.wasm.gz
  - path: /validate
    type: validating
    failurePolicy: Fail
    plugins:
      - module: strict.wasm
        sha256: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
        registries: [{host: registry.example.com, caFile: ca.pem}]
        onRemove: fail
        mode: shadow
