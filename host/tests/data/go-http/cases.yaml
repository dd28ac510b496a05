cases:
  - name: knows its name and the tables of net/http
    object: {apiVersion: v1, kind: Pod, metadata: {name: web}}
    expect: {verdict: denied, message: "[teapot] I'm a teapot true"}
