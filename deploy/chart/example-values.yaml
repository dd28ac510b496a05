# New pods in the namespace `default` pull Docker Hub's images from Google's public mirror.
config:
  webhooks:
    - path: /mutate-pods
      failurePolicy: Fail
      namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: default}
      rules:
        - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
      plugins:
        - module: /plugins/image-mirror.wasm
          limits: {timeout: 5s}
          settings:
            rules:
              - {name: docker-hub, matches: ['^docker\.io/'], replace: mirror.gcr.io}
