version: 1
webhooks:
  - path: /validate-pods
    type: validating
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    plugins:
      - module: parrot.wasm
        name: no-latest
        settings: {allowed: false}
        limits: {timeout: 8s}
        mode: warn
        overrides:
          - {mode: shadow, until: "2020-01-01T09:00:00+01:00"}
          - namespaces: [legacy-*]
            mode: skip
            reason: moving to pinned tags
            until: 2999-03-01
          - objectSelector: {matchLabels: {app: web}}
            names: [a*]
            users: [ci]
            groups: [builders]
            mode: shadow
          - namespaceSelector:
              matchExpressions: [{key: tier, operator: In, values: [gold]}]
            mode: enforce
      - {module: parrot.wasm, name: retired, mode: skip}
