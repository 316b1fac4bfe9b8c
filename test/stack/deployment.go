package stack

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// RunDeployment does what a kubelet would for an installed operator: it runs the binary with the
// Deployment's arguments and ServiceAccount, and reports the Deployment available once that is ready.
// It runs one process whatever the replicas, with its listeners moved to loopback. The caller closes it.
func (s *Stack) RunDeployment(ctx context.Context, k *Kubernetes, deployment *appsv1.Deployment) (*Operator, error) {
	pod := deployment.Spec.Template.Spec
	kubeconfig, err := k.serviceAccountKubeconfig(ctx, deployment.Namespace, pod.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	flags := slices.DeleteFunc(slices.Clone(pod.Containers[0].Args), func(flag string) bool {
		return strings.Contains(flag, "-bind-address=")
	})
	// In a pod, the operator reads its namespace from a file that the kubelet mounts.
	operator, err := s.startOperatorAs(ctx, kubeconfig, append(flags, leaseNamespaceFlag+deployment.Namespace))
	if err != nil {
		return nil, err
	}

	before, replicas := deployment.DeepCopy(), *deployment.Spec.Replicas
	deployment.Status = appsv1.DeploymentStatus{
		ObservedGeneration: deployment.Generation,
		Replicas:           replicas, UpdatedReplicas: replicas, ReadyReplicas: replicas, AvailableReplicas: replicas,
		Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		},
	}
	if err := k.Client.Status().Patch(ctx, deployment, client.MergeFrom(before)); err != nil {
		return nil, errors.Join(err, operator.Close())
	}
	return operator, nil
}

// Token is a bearer token of a ServiceAccount.
func (k *Kubernetes) Token(ctx context.Context, namespace, name string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{}
	err := k.Client.SubResource("token").Create(ctx, account, request)
	return request.Status.Token, err
}

// serviceAccountKubeconfig writes a kubeconfig beside the administrator's, and returns its path.
func (k *Kubernetes) serviceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	token, err := k.Token(ctx, namespace, name)
	if err != nil {
		return "", err
	}
	config, err := clientcmd.LoadFromFile(k.Kubeconfig)
	if err != nil {
		return "", err
	}
	for user := range config.AuthInfos {
		config.AuthInfos[user] = &clientcmdapi.AuthInfo{Token: token}
	}
	content, err := clientcmd.Write(*config)
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(k.Kubeconfig), namespace+"."+name+".kubeconfig")
	return path, os.WriteFile(path, content, 0o600)
}
