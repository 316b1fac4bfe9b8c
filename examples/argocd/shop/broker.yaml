# First to come and last to go, so that the queues can still clean up when the application is deleted.
apiVersion: warren.dev/v1alpha1
kind: Broker
metadata:
  name: default
  annotations:
    argocd.argoproj.io/sync-wave: "-2"
spec:
  secretRef: {name: rabbitmq}
