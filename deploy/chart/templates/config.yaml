apiVersion: v1
kind: ConfigMap
{{ include "wadmit.metadata" (dict "root" .) }}
data:
  {{- merge (dict "config.yaml" (include "wadmit.config" .)) .Values.configFiles | toYaml | nindent 2 }}
