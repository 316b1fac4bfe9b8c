apiVersion: warren.dev/v1alpha1
kind: ExpiringQueue
metadata:
  name: orders
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  type: quorum
  applyAs: Policy
  messageTTL: 24h
  maxLengthBytes: 1Gi
  overflow: reject-publish
  bindings:
  - {exchange: events, exchangeType: topic, routingKey: order.*}
---
apiVersion: warren.dev/v1alpha1
kind: RetryPolicy
metadata:
  name: orders
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  target: {expiringQueue: orders}
  maxAttempts: 5
  initialInterval: 5s
  multiplier: 3.0
