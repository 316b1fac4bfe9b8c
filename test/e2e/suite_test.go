// Package e2e_test tests the operator's binary from the outside, on a real API
// server and a real RabbitMQ. Each topic has a file, and the helpers_ files hold
// what topics share.
package e2e_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/test/stack"
)

const (
	// pollInterval is that of every scenario's Broker.
	pollInterval = time.Second
	// severalPolls is how long a spec watches to see that something does not happen.
	severalPolls = 4 * pollInterval
	// slack is added to every upper bound, for a loaded machine. Lower bounds are exact.
	slack = 15 * time.Second
	// patience is how long to wait for something that has no bound of its own.
	patience = 60 * time.Second
)

// All parallel processes share one stack.
var (
	servers  *stack.Stack
	rabbitMQ *stack.RabbitMQ
	k8s      client.WithWatch
	ctx      = context.Background()
)

func TestEndToEnd(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	SetDefaultConsistentlyDuration(severalPolls)
	SetDefaultConsistentlyPollingInterval(250 * time.Millisecond)
	RunSpecs(t, "End to end")
}

var _ = SynchronizedBeforeSuite(func(startup SpecContext) []byte {
	started := must(stack.Start(startup))
	DeferCleanup(started.Stop)
	return must(started.Handle())
}, func(handle []byte) {
	servers = must(stack.Attach(handle))
	rabbitMQ, k8s = servers.RabbitMQ, servers.Kubernetes.Client
})

// must fails the spec on an error, and otherwise returns the value.
func must[Value any](value Value, err error) Value {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
