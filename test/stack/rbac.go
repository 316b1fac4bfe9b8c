package stack

import (
	"context"
	"os"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const (
	// operatorName names both the shipped ClusterRole and the user bound to it.
	operatorName       = "warren"
	leaseNamespaceFlag = "--leader-election-namespace="
)

var (
	leaderElectionRole = client.ObjectKey{Namespace: "warren-system", Name: "warren-leader-election"}
	operatorUser       = []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: operatorName}}
)

// addOperatorUser makes every test a test of the shipped RBAC too.
func (k *Kubernetes) addOperatorUser(ctx context.Context) error {
	if err := k.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: leaderElectionRole.Namespace}}); err != nil {
		return err
	}
	if err := k.ApplyFile(ctx, "", RepoPath("config/rbac/role.yaml")); err != nil {
		return err
	}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: operatorName},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: operatorName},
		Subjects:   operatorUser,
	}
	if err := k.Client.Create(ctx, binding); err != nil {
		return err
	}
	user, err := k.env.AddUser(envtest.User{Name: operatorName}, nil)
	if err != nil {
		return err
	}
	kubeconfig, err := user.KubeConfig()
	if err != nil {
		return err
	}
	return os.WriteFile(k.OperatorKubeconfig, kubeconfig, 0o600)
}

// allowLeaderElection grants the shipped Role in a namespace, as installing the operator there would.
func (k *Kubernetes) allowLeaderElection(ctx context.Context, namespace string) error {
	role := &rbacv1.Role{}
	if err := k.Client.Get(ctx, leaderElectionRole, role); err != nil {
		return err
	}
	role.ObjectMeta = metav1.ObjectMeta{Namespace: namespace, Name: role.Name}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: role.ObjectMeta,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects:   operatorUser,
	}
	if err := k.Client.Create(ctx, role); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return client.IgnoreAlreadyExists(k.Client.Create(ctx, binding))
}
