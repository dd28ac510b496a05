{{/* At most 53 characters, which leaves room for the longest suffix, -last-good. */}}
{{- define "wadmit.name" -}}
{{- $release := ternary .Release.Name (printf "%s-wadmit" .Release.Name) (contains "wadmit" .Release.Name) -}}
{{- .Values.fullnameOverride | default $release | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{/* The text of config.yaml. */}}
{{- define "wadmit.config" -}}
{{- .Values.configText | default (toYaml .Values.config | printf "%s\n") -}}
{{- end }}

{{- define "wadmit.selector" -}}
app.kubernetes.io/name: wadmit
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* An object's metadata. Takes root, and optionally suffix or name, labels and namespace ("" for none). */}}
{{- define "wadmit.metadata" -}}
{{- $namespace := ternary .namespace .root.Release.Namespace (hasKey . "namespace") -}}
metadata:
  name: {{ .name | default (print (include "wadmit.name" .root) (.suffix | default "")) | quote }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "wadmit.selector" .root | nindent 4 }}
    app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ .root.Release.Service }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{/*
A role and its binding to the host's account. Takes root, rules, namespace and optionally suffix.
With the namespace "", they are cluster-wide. `accounts` lists the suffixes of other accounts to bind.
*/}}
{{- define "wadmit.role" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "wadmit.metadata" . }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "wadmit.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ print (include "wadmit.name" .root) (.suffix | default "") | quote }}
subjects:
  {{- range .accounts | default (list "") }}
  - kind: ServiceAccount
    name: {{ print (include "wadmit.name" $.root) . | quote }}
    namespace: {{ $.root.Release.Namespace | quote }}
  {{- end }}
{{- end }}
