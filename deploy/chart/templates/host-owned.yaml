{{- /*
The host fills these in. The chart owns the objects, so that uninstalling removes them, and says
nothing of their content, not even `webhooks: []`, so that upgrading leaves it alone.
*/ -}}
apiVersion: v1
kind: ConfigMap
{{ include "wadmit.metadata" (dict "root" . "suffix" "-last-good") }}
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
    # AKS would add its own namespace exemptions, and the host would undo them for ever.
    admissions.enforcer/disabled: "true"
{{- end }}
{{- end }}
