{{- $metrics := .Values.metrics }}
{{- if $metrics.enabled }}
apiVersion: v1
kind: Service
metadata: {{- include "warren.metadata" (dict "root" $ "suffix" "-metrics") | nindent 2 }}
spec:
  selector: {{- include "warren.selector" . | nindent 4 }}
  ports:
  - {name: metrics, port: {{ $metrics.port }}, targetPort: metrics}
{{- else if or $metrics.serviceMonitor.enabled $metrics.prometheusRule.enabled }}
{{- fail "metrics.serviceMonitor and metrics.prometheusRule need metrics.enabled=true" }}
{{- end }}

{{- if $metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "warren.metadata" (dict "root" $ "labels" $metrics.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "warren.selector" . | nindent 6 }}
  endpoints:
  - port: metrics
    interval: {{ $metrics.serviceMonitor.interval }}
    # The label namespace is that of each object, not the operator's.
    honorLabels: true
    {{- if $metrics.secure }}
    scheme: https
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    # The operator signs its own certificate.
    tlsConfig: {insecureSkipVerify: true}
    {{- end }}
{{- end }}

{{- if $metrics.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "warren.metadata" (dict "root" $ "labels" $metrics.prometheusRule.labels) | nindent 2 }}
spec: {{- .Files.Get "generated/alerts.yaml" | nindent 2 }}
{{- end }}

{{- if $metrics.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "warren.metadata" (dict "root" $ "suffix" "-dashboard" "labels" $metrics.dashboard.labels) | nindent 2 }}
data:
  warren.json: | {{- .Files.Get "generated/dashboard.json" | trim | nindent 4 }}
{{- end }}
