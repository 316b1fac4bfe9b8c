# A message that a consumer rejects comes back after 1s, 2s and 4s.
# After its fourth attempt it goes to orders.parked.
apiVersion: warren.dev/v1alpha1
kind: ExpiringQueue
metadata:
  name: orders
spec:
  type: quorum
---
apiVersion: warren.dev/v1alpha1
kind: RetryPolicy
metadata:
  name: orders
spec:
  target:
    expiringQueue: orders
  maxAttempts: 4
  initialInterval: 1s
  multiplier: 2
