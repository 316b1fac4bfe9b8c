# A queue that drops each message after 10 seconds, and goes itself after 30 seconds without use.
apiVersion: warren.dev/v1alpha1
kind: ExpiringQueue
metadata:
  name: temp-queue
spec:
  queueName: temp_queue # A Kubernetes name cannot hold an underscore.
  messageTTL: 10s
  expires: 30s
