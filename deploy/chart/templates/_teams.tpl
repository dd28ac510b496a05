{{/*
As JSON, the volume and the mount of each team whose files lie neither beside the config nor among
the modules. The team's `files` says where it is mounted.
*/}}
{{- define "wadmit.teamVolumes" -}}
{{- $volumes := list }}
{{- range (include "wadmit.config" . | fromYaml).include }}
  {{- $files := toString .files }}
  {{- $folder := ternary $files (print "/config/" $files) (isAbs $files) | dir }}
  {{- if not (or (eq $folder "/config") (hasPrefix "/modules/" (print $folder "/"))) }}
    {{- range $volumes }}
      {{- if eq .mount.mountPath $folder }}{{ fail (printf "team %s and another have their files in %s; give each a folder of its own" .team $folder) }}{{ end }}
    {{- end }}
    {{- $name := print "team-" .name | trunc 63 | trimSuffix "-" }}
    {{- $source := dict "name" (print (include "wadmit.name" $) "-team-" .name) "optional" true }}
    {{- $mount := dict "name" $name "mountPath" $folder "readOnly" true }}
    {{- $volumes = append $volumes (dict "team" .name "volume" (dict "name" $name "configMap" $source) "mount" $mount) }}
  {{- end }}
{{- end }}
{{- toJson $volumes }}
{{- end }}

{{/*
As JSON, each team's ceiling in the form of a plugin that asks for all of it. A resource that
Kubernetes keeps in namespaces is read by namespace, unless those have a wildcard. Secrets always are.
*/}}
{{- define "wadmit.ceilings" -}}
{{- $namespaced := `^([^.]+(\.(apps|autoscaling|batch|policy|(coordination|discovery|events|networking)\.k8s\.io))?|role[^.]*\.rbac\.authorization\.k8s\.io|resourceclaim[^.]*\.resource\.k8s\.io|csistoragecapacities\.storage\.k8s\.io|podcertificaterequests\.certificates\.k8s\.io)$` }}
{{- $clusterScoped := `^(nodes|namespaces|persistentvolumes|componentstatuses|(ingressclasses|ipaddresses|servicecidrs)\.networking\.k8s\.io)$` }}
{{- $plugins := list }}
{{- range $team := (include "wadmit.config" . | fromYaml).include }}
  {{- $named := list }}
  {{- range .namespaces }}{{ if not (contains "*" .) }}{{ $named = append $named . }}{{ end }}{{ end }}
  {{- /* Any team may write an override with a `namespaceSelector`. */}}
  {{- $lookups := list "namespaces" }}
  {{- range .lookups }}
    {{- $grant := ternary (dict "resource" .) . (kindIs "string" .) }}
    {{- $isNamespaced := and (regexMatch $namespaced $grant.resource) (not (regexMatch $clusterScoped $grant.resource)) }}
    {{- $isSecrets := eq $grant.resource "secrets" }}
    {{- if and (not $grant.namespaces) (or $isSecrets (and $isNamespaced (eq (len $named) (len $team.namespaces)))) }}
      {{- if not $named }}{{ fail (printf "team %s: Secrets are granted only by namespace" $team.name) }}{{ end }}
      {{- $_ := set $grant "namespaces" $named }}
    {{- end }}
    {{- $lookups = append $lookups $grant }}
  {{- end }}
  {{- $plugins = append $plugins (dict "module" (print "the modules of team " .name) "lookups" $lookups "registries" .registries) }}
{{- end }}
{{- toJson $plugins }}
{{- end }}
