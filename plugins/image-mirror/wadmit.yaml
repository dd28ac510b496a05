version: 1
webhooks:
  - path: /image-mirror
    type: mutating
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/ephemeralcontainers]
        operations: [CREATE, UPDATE]
    plugins:
      - module: image-mirror.wasm
        lookups: [nodes]
        registries: [harbor.example.com]
        settings:
          rules:
            - name: docker-hub
              matches: ['^docker\.io/']
              excludes: ['^docker\.io/library/ubuntu:']
              replace: harbor.example.com/hub
            - name: quay
              matches: ['^quay\.io/']
              replace: harbor.example.com/quay
              checkUpstream: true
