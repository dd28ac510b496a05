{{- /* `--reuse-values` from a release that lacked the value leaves it unset. */}}
{{- if and .Values.priorityClassName (ne (toString .Values.priorityClassQuota) "false") }}
apiVersion: v1
kind: ResourceQuota
{{ include "wadmit.metadata" (dict "root" .) }}
spec:
  # With no `hard`, it can never hold up a pod, not even while the quota controller is down.
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}]}
{{- end }}
