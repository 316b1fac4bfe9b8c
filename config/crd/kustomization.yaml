# Written by 'make generate' from config/crd/bases. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/warren.dev_brokers.yaml
- bases/warren.dev_expiringqueues.yaml
- bases/warren.dev_messagepurgejobs.yaml
- bases/warren.dev_messagereplayjobs.yaml
- bases/warren.dev_retrypolicies.yaml
