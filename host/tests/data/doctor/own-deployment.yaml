# https://github.com/kubernetes-sigs/kueue/issues/3150
# The webhook must admit the repair of its own broken Deployment. Right: self-dependency.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: other
  annotations: {service.beta.openshift.io/inject-cabundle: 'true'}
webhooks:
- name: w0.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    service: {namespace: ops, name: hook}
  rules:
  - apiGroups: [apps]
    apiVersions: [v1]
    resources: [deployments]
    operations: [CREATE, UPDATE]
---
apiVersion: v1
kind: Namespace
metadata: {name: ops}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hook, namespace: ops}
spec:
  selector:
    matchLabels: {app: hook}
  template:
    metadata:
      labels: {app: hook}
    spec:
      containers:
      - {name: app, image: 'example.com/hook:1'}
  replicas: 2
---
apiVersion: v1
kind: Service
metadata: {name: hook, namespace: ops}
spec:
  selector: {app: hook}
  ports:
  - {port: 443}
