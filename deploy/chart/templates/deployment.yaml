{{- $name := include "wadmit.name" . }}
{{- $address := ternary (printf "[%s]" .Values.listenAddress) .Values.listenAddress (contains ":" .Values.listenAddress) }}
{{- $modules := .Values.modules }}
{{- $tracing := .Values.tracing | default dict }}
{{- /* With --reuse-values, an earlier release's values have no `cache`. */}}
{{- $cache := dig "enabled" "auto" (.Values.cache | default dict) }}
{{- if eq (toString $cache) "auto" }}
{{- $cache = not (empty (include "wadmit.config" . | fromYaml).sources) }}
{{- end }}
{{- $evictable := ternary (dict "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "cache") dict $cache }}
{{- if gt (len (compact (list $modules.configMaps $modules.persistentVolumeClaim $modules.image))) 1 }}
{{- fail "modules: set only one of configMaps, persistentVolumeClaim and image" }}
{{- end }}
{{- if and $modules.image (not $modules.imageVolumeEnabled) (semverCompare "<1.35.0-0" .Capabilities.KubeVersion.Version) }}
{{- /* A running release that has an image volume shows that the gate is on. */}}
{{- $isOn := false }}
{{- range lookup "apps/v1" "Deployment" .Release.Namespace $name | dig "spec" "template" "spec" "volumes" list }}
{{- $isOn = or $isOn (hasKey . "image") }}
{{- end }}
{{- if not $isOn }}
{{- fail (printf "modules.image needs Kubernetes 1.35: %s would drop the volume and leave no modules. Use modules.configMaps or modules.persistentVolumeClaim, or set modules.imageVolumeEnabled if the feature gate ImageVolume is on" .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "wadmit.metadata" (dict "root" .) }}
spec:
  replicas: {{ int .Values.replicas }}
  # Time for a new pod's endpoint to spread before an old one is stopped.
  minReadySeconds: 10
  strategy:
    {{- if and .Values.hostNetwork (gt (int .Values.replicas) 1) }}
    # An old pod holds the node's port, and there may be no spare node for a new one.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "wadmit.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "wadmit.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with merge dict (.Values.podAnnotations | default dict) $evictable }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote $name }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      enableServiceLinks: false
      # The shutdown delay, and then the longest that Kubernetes waits for a webhook.
      terminationGracePeriodSeconds: 45
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $key := list "priorityClassName" "tolerations" "nodeSelector" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- /* The scheduler ignores every spread constraint on nodes that have no zone label. */}}
      {{- $replicas := dict "matchLabels" (include "wadmit.selector" . | fromYaml) }}
      {{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $replicas "matchLabelKeys" (list "pod-template-hash") }}
      {{- $apart := dict "preferredDuringSchedulingIgnoredDuringExecution" (list (dict "weight" 100 "podAffinityTerm" $term)) }}
      affinity: {{ merge (dict) (.Values.affinity | default dict) (dict "podAntiAffinity" $apart) | toJson }}
      # A preference only: with one node left, a second replica on it beats none.
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "wadmit.selector" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: wadmit
          {{- include "wadmit.image" . | nindent 10 }}
          args:
            - serve
            - --config=/config/config.yaml
            {{- if $cache }}
            # A folder of its own, because anyone may write to an emptyDir.
            - --cache-dir=/cache/wadmit
            {{- end }}
            - --listen={{ $address }}:{{ int .Values.port }}
            - --admin-listen={{ $address }}:{{ int .Values.adminPort }}
            - --log-format={{ .Values.logFormat }}
            - --log-level={{ .Values.logLevel }}
            {{- with .Values.maxDecisionRecords }}
            - --max-decision-records={{ int . }}
            {{- end }}
            {{- with $tracing.endpoint }}
            - {{ print "--otlp-endpoint=" . | quote }}
            {{- end }}
            - --namespace={{ .Release.Namespace }}
            - --service={{ $name }}
            - --service-port={{ int .Values.service.port }}
            - --replica-id=$(POD_NAME)
            - --last-good-config={{ $name }}-last-good
            - --{{ ternary "register" "inject-ca" .Values.registration.managed }}={{ $name }}
            {{- if .Values.tls.existingSecret }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --ca-bundle=/tls/ca.crt
            {{- else }}
            - --cert-secret={{ $name }}-tls
            {{- end }}
            {{- if .Values.tls.clientCaConfigMap }}
            - --tls-client-ca=/client-ca/ca.crt
            {{- end }}
            {{- if not (contains "--shutdown-delay" (join " " .Values.extraArgs)) }}
            - --shutdown-delay=10s
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- if $tracing.endpoint }}
            {{- $otel := dict "OTEL_RESOURCE_ATTRIBUTES" (printf "k8s.namespace.name=%s,k8s.pod.name=$(POD_NAME)" .Release.Namespace) }}
            {{- if not (kindIs "invalid" $tracing.sampleRatio) }}
            {{- $_ := merge $otel (dict "OTEL_TRACES_SAMPLER" "parentbased_traceidratio" "OTEL_TRACES_SAMPLER_ARG" (toString $tracing.sampleRatio)) }}
            {{- end }}
            {{- range .Values.extraEnv }}{{ $_ := unset $otel (toString .name) }}{{ end }}
            {{- range $variable, $value := $otel }}
            - {name: {{ $variable }}, value: {{ quote $value }}}
            {{- end }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: {{ int .Values.port }}}
            - {name: admin, containerPort: {{ int .Values.adminPort }}}
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # Whole folders: the kubelet never updates a subPath.
          volumeMounts:
            {{- include "wadmit.policyMounts" . | nindent 12 }}
            {{- if $cache }}
            - {name: cache, mountPath: /cache}
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
            {{- if .Values.tls.clientCaConfigMap }}
            - {name: client-ca, mountPath: /client-ca, readOnly: true}
            {{- end }}
      volumes:
        {{- include "wadmit.policyVolumes" . | nindent 8 }}
        {{- with .Values.tls.existingSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- with .Values.tls.clientCaConfigMap }}
        - name: client-ca
          configMap: {name: {{ quote . }}}
        {{- end }}
        {{- if $cache }}
        # No sizeLimit: the host bounds its cache, and past a limit the kubelet would evict the pod.
        - name: cache
          emptyDir: {}
        {{- end }}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "wadmit.metadata" (dict "root" .) }}
spec:
  maxUnavailable: 1
  # A broken replica must not hold up the drain of its node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "wadmit.selector" . | nindent 6 }}
{{- end }}
