{{/* The name of the release's objects. It leaves room for the suffixes that they add. */}}
{{- define "warren.name" -}}
{{- ternary .Release.Name (printf "%s-warren" .Release.Name) (contains "warren" .Release.Name) | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{- define "warren.selector" -}}
app.kubernetes.io/name: warren
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "warren.labels" -}}
{{ include "warren.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes the root, a suffix for the name and more labels. */}}
{{- define "warren.metadata" -}}
name: {{ include "warren.name" .root }}{{ .suffix }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- merge (include "warren.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- end }}

{{/*
A role and its binding to the operator. Takes the root, a suffix for the name,
the rules, and a namespace unless the rights are cluster-wide.
*/}}
{{- define "warren.grant" -}}
{{- $name := print (include "warren.name" .root) (.suffix | default "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" $name "labels" (include "warren.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
- kind: ServiceAccount
  name: {{ include "warren.name" .root }}
  namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
