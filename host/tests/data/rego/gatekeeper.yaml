apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: needslabel}
spec:
  crd:
    spec:
      names: {kind: NeedsLabel}
      validation:
        openAPIV3Schema:
          type: object
          properties:
            label: {type: string}
            hint: {type: string, default: ask us}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        # The package comes after a comment.
        package acme.needs_label

        import data.lib.labels

        violation[{"msg": msg}] {
          not labels.has(input.review.object, input.parameters.label)
          msg := sprintf("no %v label: %v", [input.parameters.label, input.parameters.hint])
        }
      libs:
        - |
          package lib.labels

          has(object, key) { object.metadata.labels[key] }
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: knownclaim}
spec:
  crd: {spec: {names: {kind: KnownClaim}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package known_claim

              claim := input.review.object

              violation contains {"msg": "no such class"} if {
                not data.inventory.cluster["storage.k8s.io/v1"].StorageClass[claim.spec.storageClassName]
              }

              violation contains {"msg": sprintf("%s/%s has that volume", [namespace, name])} if {
                other := data.inventory.namespace[namespace][_].PersistentVolumeClaim[name]
                other.spec.volumeName == claim.spec.volumeName
              }

              violation contains {"msg": "frozen"} if input.review.namespaceObject.metadata.labels.frozen
---
apiVersion: config.gatekeeper.sh/v1alpha1
kind: Config
metadata: {name: config}
spec:
  match:
    - {excludedNamespaces: [everywhere], processes: ["*"]}
    - {excludedNamespaces: [shop], processes: [audit]}
  sync:
    syncOnly:
      - {group: "", version: v1, kind: PersistentVolumeClaim}
      - {group: "", version: v1, kind: Pod}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NeedsLabel
metadata: {name: team}
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
    excludedNamespaces: [kube-*]
    labelSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}
  parameters: {label: team}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NeedsLabel
metadata: {name: tier}
spec:
  enforcementAction: warn
  match: {namespaces: [shop], name: web.*, scope: Namespaced}
  parameters: {label: tier, hint: soon}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NeedsLabel
metadata: {name: cost}
spec:
  enforcementAction: scoped
  scopedEnforcementActions:
    - {action: deny, enforcementPoints: [{name: audit.gatekeeper.sh}]}
    - {action: dryrun, enforcementPoints: [{name: "*"}]}
  match: {kinds: [{apiGroups: [""], kinds: [ConfigMap]}]}
  parameters: {label: cost}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: KnownClaim
metadata: {name: claims}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [PersistentVolumeClaim]}]}
