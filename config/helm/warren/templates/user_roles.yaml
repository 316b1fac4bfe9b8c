{{- if .Values.userRoles.install }}
{{- range .Files.Get "generated/user_roles.yaml" | splitList "---" }}
{{- $role := fromYaml . }}
{{- $_ := set $role.metadata "name" (print (include "warren.name" $) (trimPrefix "warren" $role.metadata.name)) }}
{{- $_ := set $role.metadata "labels" (merge (include "warren.labels" $ | fromYaml) ($role.metadata.labels | default dict)) }}
---
{{ toYaml $role }}
{{- end }}
{{- end }}
