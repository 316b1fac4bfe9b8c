apiVersion: v1
kind: ServiceAccount
metadata: {{- include "warren.metadata" (dict "root" $) | nindent 2 }}

{{- /* The rules of each role that controller-gen wrote, by its name. */}}
{{- $rules := dict }}
{{- range .Files.Get "generated/role.yaml" | splitList "---" | compact }}
{{- $role := fromYaml . }}
{{- $_ := set $rules $role.metadata.name $role.rules }}
{{- end }}

{{- include "warren.grant" (dict "root" $ "suffix" "-leader-election" "namespace" .Release.Namespace "rules" (get $rules "warren-leader-election")) }}

{{- if and .Values.metrics.enabled .Values.metrics.secure }}
{{- include "warren.grant" (dict "root" $ "suffix" "-metrics-auth" "rules" (get $rules "warren-metrics-auth")) }}
{{- end }}

{{- /* In a Role, the right to get namespaces covers the Role's own, which is all that access rules need. */}}
{{- range .Values.watchNamespaces }}
{{- include "warren.grant" (dict "root" $ "namespace" . "rules" $rules.warren) }}
{{- else }}
{{- include "warren.grant" (dict "root" $ "rules" $rules.warren) }}
{{- end }}

{{- /* The default installation ID is the UID of kube-system in both modes, so changing modes keeps it. */}}
{{- if and .Values.watchNamespaces (not .Values.installationID) }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "namespaces") "resourceNames" (list "kube-system") "verbs" (list "get") }}
{{- include "warren.grant" (dict "root" $ "suffix" "-installation-id" "rules" (list $rule)) }}
{{- end }}
