# The operator's identity, bound to each role of role.yaml.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: warren
  namespace: warren-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: warren
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: warren}
subjects:
- {kind: ServiceAccount, name: warren, namespace: warren-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: warren-metrics-auth
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: warren-metrics-auth}
subjects:
- {kind: ServiceAccount, name: warren, namespace: warren-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: warren-leader-election
  namespace: warren-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: warren-leader-election}
subjects:
- {kind: ServiceAccount, name: warren, namespace: warren-system}
