# The operator and its rights, as the chart's defaults make them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: warren-system
labels:
- pairs:
    app.kubernetes.io/name: warren
    app.kubernetes.io/instance: warren
resources:
- ../rbac
- deployment.yaml
- disruption_budget.yaml
- metrics_service.yaml
