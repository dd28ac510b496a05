{{- $mounted := list }}
{{- range include "wadmit.teamVolumes" . | fromJsonArray }}{{ $mounted = append $mounted .team }}{{ end }}
{{- range $team, $files := .Values.teamFiles }}
{{- if not (has $team $mounted) }}
{{- fail (printf "teamFiles.%s needs a team of that name in the config's `include`, with `files: teams/%s/*.yaml`" $team $team) }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
{{ include "wadmit.metadata" (dict "root" $ "suffix" (print "-team-" $team)) }}
data: {{ toJson $files }}
{{- end }}

{{- /* The host fills these in, as it does the config's own. */}}
{{- range (include "wadmit.config" . | fromYaml).include }}
---
apiVersion: v1
kind: ConfigMap
{{ include "wadmit.metadata" (dict "root" $ "suffix" (print "-last-good-" .name)) }}
{{- end }}
