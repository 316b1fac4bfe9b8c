apiVersion: v1
kind: Service
metadata:
  name: warren-metrics
spec:
  selector:
    app.kubernetes.io/name: warren
    app.kubernetes.io/instance: warren
  ports:
  - {name: metrics, port: 8443, targetPort: metrics}
