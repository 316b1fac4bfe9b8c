# Removes the orders of one customer, and keeps a copy of each for a week.
# If more than 100 match, it removes none.
apiVersion: warren.dev/v1alpha1
kind: MessagePurgeJob
metadata:
  name: drop-test-orders
spec:
  target:
    expiringQueue: orders
  match:
    expression: json.customer == "test"
  abortAbove: 100
  archive:
    queueName: orders.removed
    messageTTL: 7d
