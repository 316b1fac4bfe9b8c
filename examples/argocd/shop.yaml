# An application whose manifests, in shop/, sync in waves. It expects the Secret rabbitmq in its namespace.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  annotations:
    argocd.argoproj.io/compare-options: ServerSideDiff=true
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/warren.git
    targetRevision: main
    path: examples/argocd/shop
  destination: {name: in-cluster, namespace: shop}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [ServerSideApply=true]
