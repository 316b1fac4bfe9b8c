apiVersion: apps/v1
kind: Deployment
metadata:
  name: warren
spec:
  replicas: 2
  selector:
    matchLabels: &pods
      app.kubernetes.io/name: warren
      app.kubernetes.io/instance: warren
  template:
    metadata:
      labels: *pods
    spec:
      serviceAccountName: warren
      # The operator takes up to 30s to stop its jobs and hand over the Lease.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: *pods
      containers:
      - name: warren
        image: warren
        imagePullPolicy: IfNotPresent
        args:
        - --leader-elect
        - --leader-election-id=warren
        - --health-probe-bind-address=:8081
        - --metrics-bind-address=:8443
        - --metrics-secure=true
        - --zap-log-level=info
        ports:
        - {name: health, containerPort: 8081}
        - {name: metrics, containerPort: 8443}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          timeoutSeconds: 5
        resources:
          requests: {cpu: 50m, memory: 128Mi}
          limits: {memory: 512Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
