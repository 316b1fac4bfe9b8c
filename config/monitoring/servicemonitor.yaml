apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: warren
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: warren
      app.kubernetes.io/instance: warren
  endpoints:
  - port: metrics
    interval: 30s
    # The label namespace is that of each object, not the operator's.
    honorLabels: true
    scheme: https
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    # The operator signs its own certificate.
    tlsConfig: {insecureSkipVerify: true}
