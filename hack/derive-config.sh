#!/bin/sh
# Writes the files in config/ that repeat another, so that each thing has one source. `make generate` runs it.
set -eu
cd "$(dirname "$0")/../config"
export LC_ALL=C

header() { echo "# Written by 'make generate' from $1. Do not edit."; }
indent() { sed "s/^./$1&/" "$2"; }

{
	header config/crd/bases
	printf 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n'
	(cd crd && printf -- '- %s\n' bases/*.yaml)
} >crd/kustomization.yaml

# A key for each kind, because a wildcard works only in the key resource.customizations, which others may use.
{
	header config/argocd/health.lua
	printf 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: argocd-cm\ndata:\n'
	sed -n 's/^    kind: //p' crd/bases/*.yaml | while read -r kind; do
		echo "  resource.customizations.health.warren.dev_$kind: |"
		indent '    ' argocd/health.lua
	done
} >argocd/argocd-cm-patch.yaml

{
	header config/monitoring/alerts.yaml
	printf 'apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\nmetadata:\n  name: warren\nspec:\n'
	indent '  ' monitoring/alerts.yaml
} >monitoring/prometheusrule.yaml

# A chart can read nothing outside its directory.
copies=helm/warren/generated
rm -rf $copies
mkdir -p $copies/crds
cp crd/bases/*.yaml $copies/crds
cp rbac/role.yaml rbac/user_roles.yaml monitoring/alerts.yaml monitoring/dashboard.json $copies
