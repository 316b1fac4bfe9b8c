// Package stack runs a real Kubernetes API server, a real RabbitMQ and the
// operator's binary on loopback, for the tests, the demo and the benchmarks.
package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Stack is everything that an operator process needs.
type Stack struct {
	Kubernetes     *Kubernetes
	RabbitMQ       *RabbitMQ
	OperatorBinary string

	buildDir string
}

// Start starts both servers and builds the operator. Use StartKubernetes or
// StartRabbitMQ where one server is enough.
func Start(ctx context.Context) (*Stack, error) {
	if rabbitMQInContainer() {
		// Say what to install before anything slow begins.
		if err := checkContainerEngine(ctx); err != nil {
			return nil, err
		}
	}
	s := &Stack{}
	var parts errgroup.Group
	parts.Go(func() (err error) {
		if s.Kubernetes, err = StartKubernetes(ctx); err != nil {
			return err
		}
		return s.Kubernetes.addOperatorUser(ctx)
	})
	parts.Go(func() (err error) {
		s.RabbitMQ, err = StartRabbitMQ(ctx)
		return err
	})
	parts.Go(func() error { return s.buildOperator(ctx) })
	if err := parts.Wait(); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// Stop stops the servers and removes their files. Only the process that called Start may call it.
func (s *Stack) Stop() error {
	var errs []error
	if s.Kubernetes != nil {
		errs = append(errs, s.Kubernetes.Stop())
	}
	if s.RabbitMQ != nil {
		errs = append(errs, s.RabbitMQ.Stop())
	}
	return errors.Join(append(errs, os.RemoveAll(s.buildDir))...)
}

// Handle describes the running stack, for Attach.
func (s *Stack) Handle() ([]byte, error) {
	return json.Marshal(s)
}

// Attach joins a stack that another process started, as Ginkgo's parallel processes do.
func Attach(handle []byte) (*Stack, error) {
	s := &Stack{}
	if err := json.Unmarshal(handle, s); err != nil {
		return nil, err
	}
	return s, s.Kubernetes.connect()
}

// RabbitMQVersion is the version that StartRabbitMQ runs.
func RabbitMQVersion() string {
	return cmp.Or(os.Getenv("WARREN_RABBITMQ_VERSION"), "4.2.5")
}

// KubernetesVersion is the version that StartKubernetes runs.
func KubernetesVersion() string {
	return cmp.Or(os.Getenv("WARREN_KUBERNETES_VERSION"), "1.34.3")
}

// RepoPath makes a path relative to the repository's root absolute.
func RepoPath(path string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "..", "..", path)
}

// Main is the main function of a program that needs a stack. It stops the stack
// when use returns, cancels the context on Ctrl-C, and exits 1 on an error.
func Main(use func(context.Context, *Stack) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	fmt.Fprintf(os.Stderr, "Starting Kubernetes %s and RabbitMQ %s, and building the operator.\n",
		KubernetesVersion(), RabbitMQVersion())
	s, err := Start(ctx)
	if err == nil {
		err = errors.Join(use(ctx, s), s.Stop())
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
