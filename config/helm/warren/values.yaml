image:
  # No image is published. Build one with `make image-push IMAGE=...` and name it here.
  repository: warren
  # Default: the chart's appVersion.
  tag: ""
  # Such as sha256:0123... It takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica leads and the others stand by.
replicas: 2
podDisruptionBudget:
  enabled: true

# The namespaces to serve, which must exist. The operator then has no rights on objects elsewhere. Default: all.
watchNamespaces: []
# A label selector. The operator serves only the Brokers that it selects, and their objects. Default: all.
brokerSelector: ""
# Goes into the names of Warren's policies, so never change it. Default: the UID of the namespace kube-system.
installationID: ""

# debug, info or error.
logLevel: info
extraArgs: []
extraEnv: []

crds:
  # Only one release in a cluster can own the CRDs. Upgrades update them, and uninstalling keeps them.
  install: true
userRoles:
  # The ClusterRoles for people and for Prometheus.
  install: true

metrics:
  enabled: true
  # HTTPS, for callers who may get the URL /metrics. Otherwise plain HTTP, for anyone.
  secure: true
  port: 8443
  # These two need the Prometheus Operator. It often selects them by label.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for the dashboard sidecar of Grafana's chart.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}

# These two meet the restricted Pod Security Standard. The user is the image's, or the one that the platform assigns.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Default: on different nodes where that is possible.
topologySpreadConstraints: []
