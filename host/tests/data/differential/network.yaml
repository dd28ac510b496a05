# The format is that of pods.yaml.
- apiVersion: v1
  kind: Service
  metadata: {name: plain, labels: {app: web}}
  spec: {selector: {app: web}, ports: [{port: 80}]}
- apiVersion: v1
  kind: Service
  metadata: {name: sticky}
  spec:
    selector: {app: web}
    externalIPs: [192.0.2.10]
    sessionAffinity: ClientIP
    internalTrafficPolicy: Local
    trafficDistribution: PreferClose
    ipFamilyPolicy: PreferDualStack
    ports: [{name: http, port: 80, targetPort: http, appProtocol: kubernetes.io/h2c}, {name: dns, port: 53, protocol: UDP}]
- apiVersion: v1
  kind: Service
  metadata: {name: headless}
  spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: db}, ports: [{name: sql, port: 5432}]}
- apiVersion: v1
  kind: Service
  metadata: {name: pinned}
  test: {only: CREATE}
  spec:
    type: NodePort
    clusterIP: 10.96.0.50
    ipFamilies: [IPv4]
    ports: [{name: http, port: 80, nodePort: 30010}, {name: https, port: 443, targetPort: 8443, nodePort: 30011}]
- apiVersion: v1
  kind: Service
  metadata: {name: exposed}
  spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
- apiVersion: v1
  kind: Service
  metadata: {name: balanced, annotations: {service.kubernetes.io/topology-mode: Auto}}
  spec:
    type: LoadBalancer
    loadBalancerClass: example.com/lb
    loadBalancerSourceRanges: [192.0.2.0/24]
    externalTrafficPolicy: Local
    selector: {app: web}
    ports: [{name: http, port: 80}, {name: https, port: 443}]
- apiVersion: v1
  kind: Service
  metadata: {name: alias}
  spec: {type: ExternalName, externalName: db.example.com}
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: shop, annotations: {example.com/rewrite: /}}
  spec:
    ingressClassName: nginx
    tls: [{hosts: [shop.example.com, '*.example.com'], secretName: keys}]
    rules:
    - host: shop.example.com
      http:
        paths:
        - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
        - {path: /api, pathType: Exact, backend: {service: {name: api, port: {name: http}}}}
    - host: '*.example.com'
      http: {paths: [{pathType: ImplementationSpecific, backend: {resource: {apiGroup: example.com, kind: Bucket, name: assets}}}]}
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: fallback, annotations: {kubernetes.io/ingress.class: nginx}}
  spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: web}
  spec:
    podSelector: {matchLabels: {app: web}}
    ingress:
    - from: [{namespaceSelector: {matchLabels: {team: shop}}, podSelector: {matchExpressions: [{key: app, operator: Exists}]}}]
      ports: [{port: http}, {port: 8000, endPort: 8100}]
    egress:
    - to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]
      ports: [{port: 53, protocol: UDP}]
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: deny}
  spec: {podSelector: {}, policyTypes: [Ingress, Egress]}
