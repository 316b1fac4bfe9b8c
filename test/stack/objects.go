package stack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NewNamespace creates a namespace whose name starts with prefix, and returns the name.
func (k *Kubernetes) NewNamespace(ctx context.Context, prefix string) (string, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-"}}
	err := k.Client.Create(ctx, namespace)
	return namespace.Name, err
}

// ApplyFile is Apply for a file.
func (k *Kubernetes) ApplyFile(ctx context.Context, namespace, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := k.Apply(ctx, namespace, file); err != nil {
		return fmt.Errorf("applying %s: %w", path, err)
	}
	return nil
}

// Apply applies YAML documents on the server side. Objects that name no namespace get this one.
func (k *Kubernetes) Apply(ctx context.Context, namespace string, manifests io.Reader) error {
	decoder := yaml.NewYAMLToJSONDecoder(manifests)
	for {
		var object *unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if object == nil {
			continue // An empty document.
		}
		if object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
		err := k.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object),
			client.FieldOwner("warren-tests"), client.ForceOwnership)
		if err != nil {
			return err
		}
	}
}

// Secret is a Broker's Secret, in the `uri` form, for a user at this endpoint.
func (e Endpoint) Secret(namespace, name string, user User) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		StringData: map[string]string{
			"uri":      e.ManagementURL(),
			"amqpUri":  e.AMQPURL(),
			"username": user.Name,
			"password": user.Password,
		},
	}
}

// CreateSecret prepares a vhost and a policymaker for it, both of which may
// exist already, and creates the Secret named rabbitmq that the samples' Broker names.
func (s *Stack) CreateSecret(ctx context.Context, namespace string, vhost *Vhost) (*corev1.Secret, error) {
	user, err := s.RabbitMQ.PutPolicymaker("warren-" + namespace)
	if err != nil {
		return nil, err
	}
	if err := vhost.Create(user); err != nil {
		return nil, err
	}
	secret := s.RabbitMQ.Plain.Secret(namespace, "rabbitmq", user)
	return secret, s.Kubernetes.Client.Create(ctx, secret)
}
