apiVersion: warren.dev/v1alpha1
kind: ExpiringQueue
metadata:
  name: {{ .Release.Name }}
spec:
  brokerRef: {{- toYaml .Values.brokerRef | nindent 4 }}
  {{- toYaml .Values.queue | nindent 2 }}
---
apiVersion: warren.dev/v1alpha1
kind: RetryPolicy
metadata:
  name: {{ .Release.Name }}
spec:
  target:
    expiringQueue: {{ .Release.Name }}
  {{- toYaml .Values.retry | nindent 2 }}
