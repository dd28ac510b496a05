# The demo's config. scripted.wasm is a test guest that misbehaves on request.
version: 1
webhooks:
  - path: /mutate-pods
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    plugins:
      - module: image-mirror.wasm
        settings:
          rules:
            - {name: docker-hub, matches: ['^docker\.io/'], replace: harbor.example.com/hub}
  - path: /careless
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}
    objectSelector: {matchLabels: {demo: careless}}
    plugins:
      - name: careless
        module: scripted.wasm
        settings:
          patch:
            - {op: replace, path: /data, value: {added: by-the-plugin}}
  - path: /crashing
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    objectSelector: {matchLabels: {demo: crashing}}
    plugins:
      - name: crashing
        module: scripted.wasm
        settings: {fault: panic}
