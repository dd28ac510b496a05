version: 1
sources:
  - prefix: registry.example.com/policies/
    authSecret: platform/pull
    caFile: ca.pem
    authHosts: ["*.cdn.example.com"]
    verify: {key: cosign.pub}
    runsIn: [registry]
  - prefix: ghcr.io/acme
    verify: {identity: "https://github.com/acme/*", issuer: "https://id.example.com", trustedRoot: root.json}
webhooks:
  - path: /mutate
    plugins:
      - module: oci://registry.example.com/policies/a:v1@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
      - module: oci://ghcr.io/acme/b:v1
      - module: c.sha256-cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc.wasm.gz
