{{/* What the serving pods and the audit's have in common. */}}

{{- define "wadmit.image" -}}
{{- $image := .Values.image -}}
{{- $repository := required "set image.repository to where you pushed the image (see docs/install.md)" $image.repository -}}
image: {{ printf "%s%s" $repository (ternary (print ":" ($image.tag | default .Chart.AppVersion)) (print "@" $image.digest) (empty $image.digest)) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{- define "wadmit.policyMounts" -}}
- {name: config, mountPath: /config, readOnly: true}
- {name: modules, mountPath: /modules, readOnly: true}
{{- range include "wadmit.teamVolumes" . | fromJsonArray }}
- {{ toJson .mount }}
{{- end }}
{{- end }}

{{- define "wadmit.policyVolumes" -}}
{{- $name := include "wadmit.name" . -}}
{{- $modules := .Values.modules -}}
- name: config
  configMap: {name: {{ quote $name }}}
- name: modules
  {{- if $modules.persistentVolumeClaim }}
  persistentVolumeClaim: {claimName: {{ quote $modules.persistentVolumeClaim }}, readOnly: true}
  {{- else if $modules.image }}
  image: {reference: {{ quote $modules.image }}}
  {{- else }}
  projected:
    sources:
      {{- range $modules.configMaps | default (list (print $name "-modules")) }}
      - configMap: {name: {{ quote . }}, optional: true}
      {{- end }}
  {{- end }}
{{- range include "wadmit.teamVolumes" . | fromJsonArray }}
- {{ toJson .volume }}
{{- end }}
{{- end }}
