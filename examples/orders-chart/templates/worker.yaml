{{- if .Values.worker.image }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: {{ .Release.Name }}}
    spec:
      containers:
      - name: worker
        image: {{ .Values.worker.image | quote }}
        env:
        - name: QUEUE
          value: {{ .Values.queue.queueName | default .Release.Name | quote }}
{{- end }}
