{{- $name := include "wadmit.name" . -}}
apiVersion: v1
kind: ServiceAccount
{{ include "wadmit.metadata" (dict "root" .) }}

{{- /* `create` can be limited by name because the host creates these by server-side apply. */}}
{{- $write := list "get" "create" "update" "patch" }}
{{- $core := list "" }}
{{- $kept := list (print $name "-last-good") }}
{{- range (include "wadmit.config" . | fromYaml).include }}
{{- $kept = append $kept (print $name "-last-good-" .name) }}
{{- end }}
{{- $rules := list (dict "apiGroups" $core "resources" (list "configmaps") "resourceNames" $kept "verbs" $write) }}
{{- if not .Values.tls.existingSecret }}
{{- $rules = append $rules (dict "apiGroups" $core "resources" (list "secrets") "resourceNames" (list (print $name "-tls") (print $name "-tls-backup")) "verbs" $write) }}
{{- end }}
{{- /* Each pod has a Lease of its own, so their names are not known here. */}}
{{- $rules = append $rules (dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "verbs" (list "list" "create" "patch" "delete")) }}
{{- $rules = append $rules (dict "apiGroups" $core "resources" (list "events") "verbs" (list "create")) }}
{{- include "wadmit.role" (dict "root" . "namespace" .Release.Namespace "rules" $rules) }}

{{- $kinds := list "mutatingwebhookconfigurations" "validatingwebhookconfigurations" }}
{{- $rule := dict "apiGroups" (list "admissionregistration.k8s.io") "resources" $kinds "resourceNames" (list $name) "verbs" (list "get" "update") }}
{{- /* To test a `namespaceSelector` while the registration is changing. */}}
{{- $labels := dict "apiGroups" $core "resources" (list "namespaces") "verbs" (list "get") }}
{{- include "wadmit.role" (dict "root" . "namespace" "" "rules" (list $rule $labels)) }}
