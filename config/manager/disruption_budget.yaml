apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: warren
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: warren
      app.kubernetes.io/instance: warren
