# The shape of Katib's outage: the pod webhook spares its own pods, but not the Job that makes its
# certificate and fills in the placeholder caBundle.
apiVersion: v1
kind: Namespace
metadata:
  name: tuning
  labels: {tuning.example.com/inject: enabled}
---
apiVersion: v1
kind: Service
metadata: {name: controller, namespace: tuning}
spec:
  selector: {component: controller}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: tuning}
spec:
  selector: {matchLabels: {component: controller}}
  template:
    metadata: {labels: {component: controller}}
    spec:
      containers: [{name: controller, image: example.com/controller}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: cert-generator, namespace: tuning}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: generate, image: example.com/generator}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: tuning}
webhooks:
  - name: pods.tuning.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      caBundle: Cg==
      service: {namespace: tuning, name: controller, path: /mutate-pod}
    namespaceSelector:
      matchLabels: {tuning.example.com/inject: enabled}
    objectSelector:
      matchExpressions:
        - {key: component, operator: NotIn, values: [controller]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
