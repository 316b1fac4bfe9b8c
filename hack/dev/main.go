// Command dev runs a local API server, RabbitMQ and the operator until Ctrl-C.
package main

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/warren-operator/warren/test/stack"
)

const instructions = `
Warren is running, with a Broker named default in the namespace default.

  export KUBECONFIG=%s
  kubectl apply -f config/samples
  kubectl get warren

  Management UI  %s (user %s, password %s)
  AMQP           %s
  Operator log   %s

Ctrl-C stops everything and removes its data.
`

func main() {
	stack.Main(run)
}

func run(ctx context.Context, s *stack.Stack) error {
	vhost := s.RabbitMQ.Vhost("/")
	if _, err := s.CreateSecret(ctx, metav1.NamespaceDefault, vhost); err != nil {
		return err
	}
	if err := s.Kubernetes.ApplyFile(ctx, metav1.NamespaceDefault, stack.RepoPath("config/samples/broker.yaml")); err != nil {
		return err
	}
	operator, err := s.StartOperator(ctx)
	if err != nil {
		return err
	}
	defer operator.Close()

	admin := s.RabbitMQ.Admin
	fmt.Printf(instructions, s.Kubernetes.Kubeconfig,
		s.RabbitMQ.Plain.ManagementURL(), admin.Name, admin.Password, vhost.URL(), operator.LogPath())
	<-ctx.Done()
	return nil
}
