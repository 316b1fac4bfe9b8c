# Wave 0, the default: the consumer starts once its queue and its retries are in force.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: orders}
  template:
    metadata:
      labels: {app.kubernetes.io/name: orders}
    spec:
      containers:
      - name: worker
        image: registry.example.com/orders:1.4.1
