version: 1
webhooks:
  - path: /mutate-pods
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    plugins:
      - module: script.wasm
        settings:
          team: platform
          script: |
            function admit(request, settings) {
              if (request.object.spec.hostNetwork) return deny("no host network here");
              (request.object.metadata.labels ??= {}).team = settings.team;
            }
