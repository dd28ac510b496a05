{{- /* With --reuse-values, an earlier release's values have no `audit`. */}}
{{- $audit := .Values.audit | default dict }}
{{- if $audit.schedule }}
{{- $name := include "wadmit.name" . }}
{{- $config := include "wadmit.config" . | fromYaml }}
apiVersion: v1
kind: ServiceAccount
{{ include "wadmit.metadata" (dict "root" . "suffix" "-audit") }}

{{- $list := list "list" }}
{{- $rules := list (dict "apiGroups" (list "openreports.io") "resources" (list "reports" "clusterreports") "verbs" (list "list" "create" "patch" "delete")) }}
{{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "namespaces" "replicationcontrollers") "verbs" $list) }}
{{- $rules = append $rules (dict "apiGroups" (list "apps") "resources" (list "daemonsets" "deployments" "replicasets" "statefulsets") "verbs" $list) }}
{{- $rules = append $rules (dict "apiGroups" (list "batch") "resources" (list "cronjobs" "jobs") "verbs" $list) }}
{{- range $config.webhooks }}
  {{- range .rules }}
    {{- $stored := list }}
    {{- range .resources }}
      {{- $resource := trimSuffix "/*" . }}
      {{- if not (contains "/" $resource) }}{{ $stored = append $stored $resource }}{{ end }}
    {{- end }}
    {{- if and $stored (without .operations "DELETE" "CONNECT") }}
      {{- $rules = append $rules (dict "apiGroups" .apiGroups "resources" $stored "verbs" $list) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range $config.include }}
  {{- range .resources }}
    {{- $parts := splitList "." . }}
    {{- $rules = append $rules (dict "apiGroups" (list (rest $parts | join ".")) "resources" (list (first $parts | splitList "/" | first)) "verbs" $list) }}
  {{- end }}
{{- end }}
{{- $rules = concat $rules ($audit.extraRules | default list) | uniq }}
{{- include "wadmit.role" (dict "root" . "suffix" "-audit" "namespace" "" "rules" $rules "accounts" (list "-audit")) }}
---
apiVersion: batch/v1
kind: CronJob
{{- /* A CronJob's name may have 52 characters. */}}
{{ include "wadmit.metadata" (dict "root" . "name" (print (trunc 46 $name | trimSuffix "-") "-audit")) }}
spec:
  schedule: {{ quote $audit.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      # Under `Forbid`, a pod that never starts would hold up every later audit.
      activeDeadlineSeconds: 3600
      template:
        metadata:
          # Not the serving pods' name, by which the Service and the disruption budget select.
          labels: {{ merge (dict "app.kubernetes.io/name" "wadmit-audit" "app.kubernetes.io/instance" .Release.Name) .Values.podLabels | toJson }}
        spec:
          restartPolicy: Never
          serviceAccountName: {{ print $name "-audit" | quote }}
          securityContext: {{ toJson .Values.podSecurityContext }}
          enableServiceLinks: false
          nodeSelector: {{ toJson .Values.nodeSelector }}
          tolerations: {{ toJson .Values.tolerations }}
          {{- with .Values.image.pullSecrets }}
          imagePullSecrets:
            {{- range . }}
            - name: {{ quote . }}
            {{- end }}
          {{- end }}
          containers:
            - name: audit
              {{- include "wadmit.image" . | nindent 14 }}
              args:
                - audit
                - --config=/config/config.yaml
                - --write-reports
                - --report-name={{ $name }}
                - --exit-zero
                {{- range $audit.extraArgs }}
                - {{ quote . }}
                {{- end }}
              env: {{ toJson .Values.extraEnv }}
              resources: {{ toJson ($audit.resources | default dict) }}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                {{- include "wadmit.policyMounts" . | nindent 16 }}
          volumes:
            {{- include "wadmit.policyVolumes" . | nindent 12 }}
{{- end }}
