{{- /*
The host fills these in. The chart owns the objects, so that uninstalling removes them, and says
nothing of their content, not even `webhooks: []`, so that upgrading leaves it alone.
*/ -}}
apiVersion: v1
kind: ConfigMap
{{ include "wadmit.metadata" (dict "root" . "suffix" "-last-good") }}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
{{ include "wadmit.metadata" (dict "root" . "suffix" ".tags") }}
{{- if not .Values.tls.existingSecret }}
---
apiVersion: v1
kind: Secret
{{ include "wadmit.metadata" (dict "root" . "suffix" "-tls") }}
type: Opaque
{{- end }}
{{- if .Values.registration.managed }}
{{- range list "Mutating" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ . }}WebhookConfiguration
{{ include "wadmit.metadata" (dict "root" $ "namespace" "") }}
  annotations:
    # AKS would add its own namespace exemptions.
    admissions.enforcer/disabled: "true"
    {{- /* The host reads this copy only after a forced upgrade has taken its own annotations away. */}}
    {{- $live := lookup "admissionregistration.k8s.io/v1" (print . "WebhookConfiguration") "" (include "wadmit.name" $) | dig "metadata" "annotations" dict }}
    {{- $copy := "wadmit.dev/break-glass-at-upgrade" }}
    {{- $mark := ternary "wadmit.dev/break-glass" $copy (or (hasKey $live "wadmit.dev/break-glass") (hasKey $live "wadmit.dev/joined")) }}
    {{- if hasKey $live $mark }}
    {{ $copy }}: {{ get $live $mark | toJson }}
    {{- end }}
{{- end }}
{{- end }}
