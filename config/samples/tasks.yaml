# A work queue whose rejected and expired messages go to failed_tasks.
# Warren declares the exchange and failed_tasks, and binds them.
apiVersion: warren.dev/v1alpha1
kind: ExpiringQueue
metadata:
  name: tasks
spec:
  messageTTL: 24h
  deadLetter:
    exchange: dlx
    routingKey: failed
    queueName: failed_tasks
