# Every key of `include`. This file is never changed.
version: 1
webhooks: []
include:
  - name: search
    files: team-v1*.yaml
    namespaces: [search, search-*]
    resources: [pods, deployments.apps, pods/status]
    lookups: [nodes, {resource: configmaps, namespaces: [search], names: [quota]}]
    registries: [{host: mirror.example.com, authSecret: pull}]
    failurePolicy: Fail
    limits: {timeout: 2s, memory: 128Mi}
  - name: least
    files: teams/least/*.yaml
    namespaces: [least]
