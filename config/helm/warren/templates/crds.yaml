{{- /*
The CRDs are templates, because Helm never upgrades what lies in crds/. Deleting a CRD deletes
all of its objects, so the annotations keep Helm and Argo CD from doing that.
*/}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "generated/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
