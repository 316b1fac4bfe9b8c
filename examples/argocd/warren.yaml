# Warren itself, from the chart in your copy of its repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: warren
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/warren.git
    targetRevision: main
    path: config/helm/warren
    helm:
      valuesObject:
        image: {repository: registry.example.com/warren}
  destination: {name: in-cluster, namespace: warren-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
