---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: warren
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  - secrets
  verbs:
  - get
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - warren.dev
  resources:
  - brokers
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - warren.dev
  resources:
  - brokers/status
  - expiringqueues/status
  - messagepurgejobs/status
  - messagereplayjobs/status
  - retrypolicies/status
  verbs:
  - update
- apiGroups:
  - warren.dev
  resources:
  - expiringqueues
  - messagepurgejobs
  - messagereplayjobs
  - retrypolicies
  verbs:
  - get
  - list
  - patch
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: warren-metrics-auth
rules:
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: warren-leader-election
  namespace: warren-system
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
