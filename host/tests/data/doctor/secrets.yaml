# https://github.com/rancher/rancher/issues/41613
# On k3s and RKE2 a node joins by way of a Secret in kube-system; the webhook's own pods mount one too. Right: any lock-out finding.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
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
  - apiGroups: ['']
    apiVersions: [v1]
    resources: [secrets]
    operations: [CREATE]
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
      volumes:
      - name: tls
        secret: {secretName: hook-tls}
  replicas: 2
---
apiVersion: v1
kind: Service
metadata: {name: hook, namespace: ops}
spec:
  selector: {app: hook}
  ports:
  - {port: 443}
