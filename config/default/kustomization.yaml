# Everything that Warren needs. To uninstall and keep the CRDs, delete config/manager and not this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- ../crd
- ../manager
images:
- name: warren
  newName: warren # The repository that you pushed the image to.
  newTag: 0.1.0
