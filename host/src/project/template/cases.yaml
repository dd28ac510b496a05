# `wadmit test` runs these against the built module.
cases:
  - name: labels a pod
    object: pod.yaml
    expect:
      changes:
        /metadata/labels/team: platform

  - name: keeps a team that is already set
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: db, labels: {team: storage}}
      spec: {containers: [{name: db, image: postgres}]}
    expect:
      changes: {}
