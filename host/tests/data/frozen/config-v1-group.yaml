version: 1
webhooks:
  - path: /either
    type: validating
    failurePolicy: Fail
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
    group:
      name: either
      expression: strict() || (lax() && !lax()) || lax() == false
      message: neither will do
      mode: warn
      overrides: [{namespaces: [shop], mode: enforce}]
      onFailure: error
    plugins:
      - {name: strict, module: parrot.wasm, settings: {allowed: false, message: too big}}
      - {name: lax, module: parrot.wasm, settings: {allowed: true}}
