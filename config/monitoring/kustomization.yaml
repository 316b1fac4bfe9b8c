# For the Prometheus Operator and the dashboard sidecar of Grafana's chart. Apply it after config/default.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: warren-system
labels:
- pairs:
    app.kubernetes.io/name: warren
    app.kubernetes.io/instance: warren
resources:
- servicemonitor.yaml
- prometheusrule.yaml
configMapGenerator:
- name: warren-dashboard
  files:
  - warren.json=dashboard.json
  options:
    disableNameSuffixHash: true
    labels:
      grafana_dashboard: "1"
