cases:
  - name: labels a pod
    object: &pod {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: nginx}]}}
    expect:
      changes: {/metadata/labels: {team: platform}}

  - name: denies the host's network
    object: {<<: *pod, spec: {hostNetwork: true}}
    expect: {verdict: denied, message: no host network here}
