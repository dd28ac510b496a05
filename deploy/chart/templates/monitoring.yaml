{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "wadmit.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) }}
spec:
  # Makes the job `wadmit` whatever the release is called, which the alerts rely on.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "wadmit.selector" . | nindent 6 }}
  endpoints:
    - {port: admin, path: /metrics}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "wadmit.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "wadmit.metadata" (dict "root" . "suffix" "-dashboard" "labels" .Values.dashboard.labels) }}
data:
  wadmit.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
