# The keys that hold JSON pointers, and the rest of a team's grants. This file is never changed.
version: 1
webhooks:
  - path: /p
    plugins:
      - module: p.wasm
        allowInvalid: [/spec/containers/*/image]
        lookups:
          - &hosts
            resource: ingresses.networking.k8s.io
            fields: [/spec/rules, /metadata/labels]
            index: [/spec/rules/*/host]
include:
  - name: least
    files: teams/least/*.yaml
    namespaces: [least]
    lookups: [*hosts]
    registries:
      - {host: registry.example.com, caFile: ca.pem, authHosts: [auth.example.com], trustedRoot: root.json}
