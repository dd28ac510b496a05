# The shape of Capsule's outage: a fail-closed webhook on node updates. The selector looks like an
# exemption for kube-system, but nodes have no namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: tenancy
  annotations:
    cert-manager.io/inject-ca-from: tenancy-system/webhook
webhooks:
  - name: nodes.tenancy.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service: {namespace: tenancy-system, name: webhook, path: /nodes}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
