# After the fixed consumer is up, give it the messages that the old one parked.
# The job runs once under this name, however often it is synced or recreated.
apiVersion: warren.dev/v1alpha1
kind: MessageReplayJob
metadata:
  name: replay-after-1-4-1
  annotations:
    argocd.argoproj.io/sync-wave: "1"
spec:
  target: {parkingQueueOf: orders}
  match: {all: true}
  ratePerSecond: 100
