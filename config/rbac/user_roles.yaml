# Roles for people and for Prometheus. The built-in view, edit and admin take in the first two.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: warren-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [warren.dev]
  resources: [brokers, expiringqueues, retrypolicies, messagepurgejobs, messagereplayjobs]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: warren-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [warren.dev]
  resources: [expiringqueues, retrypolicies]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# Not aggregated: whoever can create a job can read messages.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: warren-job-runner
rules:
- apiGroups: [warren.dev]
  resources: [messagepurgejobs, messagereplayjobs]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# Not aggregated: a Broker makes the operator dial an address, and lends its credentials to other namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: warren-broker-admin
rules:
- apiGroups: [warren.dev]
  resources: [brokers]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: warren-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
