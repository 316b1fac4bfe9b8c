# Sends the parked orders back to the queue that they failed in, with fresh attempts.
apiVersion: warren.dev/v1alpha1
kind: MessageReplayJob
metadata:
  name: retry-parked-orders
spec:
  target:
    parkingQueueOf: orders
  match:
    all: true
  ratePerSecond: 10
