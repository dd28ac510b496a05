version: 1
webhooks:
  - path: /node-protect
    type: validating
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes, nodes/status]
        operations: [UPDATE]
    plugins:
      - module: node-protect.wasm
        onFailure: deny
        settings:
          forbiddenLabels:
            denied: [pool]
            deniedRegex: '^node-role\.kubernetes\.io/'
          forbiddenAnnotations:
            deniedRegex: '^example\.com/'
          userGroups: [tenants]
          ignoreUserWithGroups: [platform-admins]
