{{- $image := .Values.image }}
{{- $metrics := .Values.metrics }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "warren.metadata" (dict "root" $) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "warren.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "warren.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "warren.name" . }}
      # The operator takes up to 30s to stop its jobs and hand over the Lease.
      terminationGracePeriodSeconds: 45
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
      {{- with .Values.topologySpreadConstraints }}
      {{- toYaml . | nindent 6 }}
      {{- else }}
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{- include "warren.selector" $ | nindent 12 }}
      {{- end }}
      containers:
      - name: warren
        {{- if $image.digest }}
        image: "{{ $image.repository }}@{{ $image.digest }}"
        {{- else }}
        image: "{{ $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}"
        {{- end }}
        imagePullPolicy: {{ $image.pullPolicy }}
        args:
        # With one replica too, since two pods overlap in a rollout.
        - --leader-elect
        - --leader-election-id={{ include "warren.name" . }}
        - --health-probe-bind-address=:8081
        {{- if $metrics.enabled }}
        - --metrics-bind-address=:{{ $metrics.port }}
        - --metrics-secure={{ $metrics.secure }}
        {{- end }}
        - --zap-log-level={{ .Values.logLevel }}
        {{- with .Values.watchNamespaces }}
        - --watch-namespaces={{ join "," . }}
        {{- end }}
        {{- with .Values.brokerSelector }}
        - {{ print "--broker-selector=" . | quote }}
        {{- end }}
        {{- with .Values.installationID }}
        - {{ print "--installation-id=" . | quote }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        {{- with .Values.extraEnv }}
        env: {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - {name: health, containerPort: 8081}
        {{- if $metrics.enabled }}
        - {name: metrics, containerPort: {{ $metrics.port }}}
        {{- end }}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          timeoutSeconds: 5
        resources: {{- toYaml .Values.resources | nindent 10 }}
        securityContext: {{- toYaml .Values.securityContext | nindent 10 }}
{{- if and .Values.podDisruptionBudget.enabled (gt (int .Values.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "warren.metadata" (dict "root" $) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "warren.selector" . | nindent 6 }}
{{- end }}
