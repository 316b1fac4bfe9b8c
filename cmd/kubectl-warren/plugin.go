package main

import (
	"errors"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// plugin is what all commands share.
type plugin struct {
	kubeFlags *genericclioptions.ConfigFlags
	output    format

	// connect sets these two.
	k8s       client.Client
	namespace string
}

// connect reads the kubeconfig. It makes no request.
func (p *plugin) connect() error {
	if p.k8s != nil {
		return nil
	}
	config, err := p.kubeFlags.ToRESTConfig()
	if err != nil {
		return err
	}
	config.QPS = -1 // The API server's own fairness is limit enough.
	config.WarningHandler = rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
	if p.namespace, _, err = p.kubeFlags.ToRawKubeConfigLoader().Namespace(); err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	p.k8s, err = client.New(config, client.Options{Scheme: scheme})
	return err
}

func (p *plugin) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: p.namespace, Name: name}
}

// givenNamespace is the namespace for a printed manifest. Like kubectl, it names one only if the user did.
func (p *plugin) givenNamespace() string { return *p.kubeFlags.Namespace }
