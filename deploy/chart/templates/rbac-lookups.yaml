{{- /* What the config's grants need, and no more: the same rights that `wadmit manifests` prints. */}}
{{- $config := include "wadmit.config" . | fromYaml }}
{{- with $config.Error }}{{ fail (print "configText is not a YAML map: " .) }}{{ end }}
{{- /* The config is in /config, where no folder holds modules. */}}
{{- $findsModules := and $config.modules (regexMatch "^(/|\\.$|\\.\\./)" (clean (toString $config.modules))) }}
{{- $grants := list }}
{{- $registries := $config.sources | default list }}
{{- range append ($config.webhooks | default list) (dict "plugins" (include "wadmit.ceilings" . | fromJsonArray)) }}
  {{- range append (.plugins | default list) (.group | default dict) }}
    {{- range .overrides }}
      {{- if hasKey . "namespaceSelector" }}
        {{- $grants = append $grants (dict "resource" "namespaces") }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- range .plugins }}
    {{- if not (or $findsModules (contains "/" (toString .module))) }}
      {{- fail (printf "the config needs `modules: /modules`, or the pods will not find %v" .module) }}
    {{- end }}
    {{- range .lookups }}
      {{- $grant := ternary (dict "resource" .) . (kindIs "string" .) }}
      {{- $grants = append $grants (dict "resource" $grant.resource "namespaces" $grant.namespaces "names" $grant.names) }}
    {{- end }}
    {{- $registries = concat $registries (.registries | default list) }}
  {{- end }}
{{- end }}
{{- range $registries }}
  {{- if and (kindIs "map" .) .authSecret }}
    {{- $secret := concat (list $.Release.Namespace) (splitList "/" .authSecret) | reverse }}
    {{- $grants = append $grants (dict "resource" "secrets" "namespaces" (slice $secret 1 2) "names" (slice $secret 0 1)) }}
  {{- end }}
{{- end }}

{{- $byNamespace := dict }}
{{- range $grants }}
  {{- $parts := splitList "." .resource }}
  {{- $rule := dict "apiGroups" (list (rest $parts | join ".")) "resources" (list (first $parts)) "verbs" (list "get" "list" "watch") }}
  {{- with .names }}
    {{- $_ := set $rule "resourceNames" (sortAlpha . | uniq) }}
  {{- end }}
  {{- if eq .resource "subjectaccessreviews.authorization.k8s.io" }}
    {{- /* A review lies in no namespace, whichever it asks about. */}}
    {{- $_ := set $rule "verbs" (list "create") }}
    {{- $_ := unset . "namespaces" }}
  {{- end }}
  {{- range .namespaces | default (list "") }}
    {{- $_ := set $byNamespace . (append (get $byNamespace . | default list) $rule | uniq) }}
  {{- end }}
{{- end }}

{{- $accounts := ternary (list "") (list "" "-audit") (empty (.Values.audit | default dict).schedule) }}
{{- range $namespace, $rules := $byNamespace }}
{{- include "wadmit.role" (dict "root" $ "suffix" "-lookups" "namespace" $namespace "rules" $rules "accounts" $accounts) }}
{{- end }}
