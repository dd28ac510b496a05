# As on GKE Autopilot, each webhook's namespace selector is added to, and wildcard rules are denied.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: autopilot}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - {apiGroups: [admissionregistration.k8s.io], apiVersions: [v1], resources: [mutatingwebhookconfigurations], operations: [CREATE, UPDATE]}
  matchConditions:
    - {name: has-webhooks, expression: has(object.webhooks)}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.webhooks.transformList(i, w,
            !w.namespaceSelector.matchExpressions.exists(e, 'gke-managed-cim' in e.values),
            JSONPatch{
              op: 'add',
              path: '/webhooks/' + string(i) + '/namespaceSelector/matchExpressions/-',
              value: Object.webhooks.namespaceSelector.matchExpressions{
                key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['kube-system', 'gke-managed-cim']
              }
            })
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: autopilot}
spec: {policyName: autopilot}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: autopilot}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [admissionregistration.k8s.io], apiVersions: [v1], resources: [mutatingwebhookconfigurations], operations: [CREATE, UPDATE]}
  validations:
    - expression: "!has(object.webhooks) || object.webhooks.all(w, w.rules.all(r, !('*' in r.resources)))"
      message: wildcards are not allowed in webhook rules
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: autopilot}
spec: {policyName: autopilot, validationActions: [Deny]}
