apiVersion: v1
kind: Service
{{ include "wadmit.metadata" (dict "root" .) }}
spec:
  selector:
    {{- include "wadmit.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: {{ int .Values.service.port }}, targetPort: webhook}
    - {name: admin, port: {{ int .Values.adminPort }}, targetPort: admin}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "wadmit.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels:
      {{- include "wadmit.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port, $peers := dict "webhook" .Values.networkPolicy.webhookFrom "admin" .Values.networkPolicy.adminFrom }}
    - ports: [{port: {{ $port }}}]
      {{- with $peers }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
{{- end }}
