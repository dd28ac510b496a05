# Objects of the kinds in definitions.yaml. The format is that of pods.yaml.
- apiVersion: example.com/v1
  kind: Database
  metadata: {name: orders, labels: {app: db}}
  spec:
    engine: postgres
    region: eu-west
    minReplicas: 2
    epoch: 5
    ratio: 0.5
    blockSize: 4096
    note: primary
    storage: {size: 10Gi}
    backup: {bucket: 's3://backups', every: 6h}
    parameters: {work_mem: 4MB, timezone: UTC}
    extensions: [postgis, vector]
    users: [{name: app, role: owner, id: 1}, {name: report, id: 2}]
- apiVersion: example.com/v1
  kind: Database
  metadata: {name: cache}
  test: {status: {phase: Ready}}
  spec: {engine: redis, storage: {size: 512}}
- apiVersion: example.com/v1
  kind: Database
  metadata: {name: watched}
  test:
    only: UPDATE
    subresource: status
    status: {phase: Ready, replicas: 1, conditions: [{type: Ready, status: 'True', lastTransitionTime: '2024-05-01T10:00:00Z'}]}
    change: {status: {replicas: 2}}
  spec: {engine: mysql, storage: {size: 1Gi}, backup: {claimName: backups}}
- apiVersion: example.com/v1
  kind: Gateway
  metadata: {name: edge, finalizers: [cleanup]}
  spec:
    hostnames: [shop.example.com, '*.example.com']
    listeners: [{name: http, port: 80}, {name: https, port: 443, protocol: HTTPS, tls: {secretName: keys}}]
    weights: {blue: 90, green: 10}
    timeout: 30s
    max-body: 8Mi
    upstream: https://origin.example.com/a
    owner: shop/web
- apiVersion: example.com/v1
  kind: Gateway
  metadata: {name: bare}
- apiVersion: example.com/v1
  kind: Certificate
  metadata: {name: shop}
  spec:
    hostname: shop.example.com
    email: ops@example.com
    issuer: https://ca.example.com/acme
    ip: 192.0.2.1
    ip6: 2001:db8::1
    cidr: 192.0.2.0/24
    mac: 02:00:5e:10:00:01
    serial: 0a1b2c3d-0000-4000-8000-000000000002
    notAfter: '2030-01-01T00:00:00Z'
    issued: '2024-05-01'
    lifetime: 2160h
    bundle: Y2VydA==
    bits: 2048
    usage: server-auth
    ports: [443, 8443]
    options: {renew: {before: 30}}
    template: {apiVersion: v1, kind: Secret, metadata: {name: keys, labels: {app: web}}}
- apiVersion: example.com/v1
  kind: Certificate
  metadata: {name: bare}
  spec: {hostname: localhost}
