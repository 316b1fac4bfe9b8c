{{- define "gvList" -}}
<!-- Written by 'make generate' from the comments in api/. Do not edit. -->
# API reference
{{ range $version := . }}
All kinds are in `{{ .GroupVersionString }}` and namespaced. `kubectl explain` shows the same text.
{{ range .SortedKinds }}
- {{ $version.TypeForKind . | markdownRenderTypeLink }}
{{- end }}
{{ range .SortedTypes }}{{ if markdownShouldRenderType . }}{{ template "type" . }}{{ end }}{{ end }}
{{- end }}
{{- end -}}

{{- define "type" }}
## {{ .Name }}

{{ trim .Doc }}
{{ if .Members }}
| Field | Type | Description | Limits |
|---|---|---|---|
{{ range .Members }}{{ if ne .Name "metadata" -}}
| `{{ .Name }}` | {{ markdownRenderType .Type }} | {{ .Doc | trim | replace "\n" " " | replace "|" "\\|" }}
{{- if and .Default (not (contains "Default" .Doc)) (ne .Default "{  }") }} Default: `{{ .Default }}`.{{ end }} | {{ template "limits" .Validation }} |
{{ end }}{{ end }}
{{- else if .EnumValues }}
Values: {{ range $i, $value := .EnumValues }}{{ if $i }}, {{ end }}`{{ .Name }}`{{ end }}.
{{ end }}
{{- end -}}

{{- define "limits" }}
{{- $shown := list }}
{{- range . }}{{ if regexMatch "^(items:)?(Enum|Min|Max)" . }}{{ $shown = append $shown . }}{{ end }}{{ end }}
{{- join ", " $shown }}
{{- end -}}
