package e2e_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

type queueSpec = v1alpha1.ExpiringQueueSpec

// The new functions build an object that a spec can adjust before it calls create.

func (s *scenario) newSecret(name string, endpoint stack.Endpoint) *corev1.Secret {
	return endpoint.Secret(s.namespace, name, s.user)
}

func (s *scenario) newBroker(name, secret string) *v1alpha1.Broker {
	return &v1alpha1.Broker{ObjectMeta: s.meta(name), Spec: v1alpha1.BrokerSpec{
		SecretRef:    v1alpha1.SecretReference{Name: secret},
		DefaultVhost: v1alpha1.Name(s.vhost.Name),
		PollInterval: v1alpha1.Duration(pollInterval.String()),
	}}
}

func (s *scenario) newQueue(name string, spec queueSpec) *v1alpha1.ExpiringQueue {
	return &v1alpha1.ExpiringQueue{ObjectMeta: s.meta(name), Spec: spec}
}

// createQueue creates an ExpiringQueue and does not wait.
func (s *scenario) createQueue(name string, spec queueSpec) *v1alpha1.ExpiringQueue {
	GinkgoHelper()
	return create(s.newQueue(name, spec))
}

// readyQueue creates an ExpiringQueue and waits until it is ready.
func (s *scenario) readyQueue(name string, spec queueSpec) *v1alpha1.ExpiringQueue {
	GinkgoHelper()
	queue := s.createQueue(name, spec)
	await(queue, beReady())
	return queue
}

// applySample applies a file of config/samples.
func (s *scenario) applySample(file string) {
	GinkgoHelper()
	Expect(servers.Kubernetes.ApplyFile(ctx, s.namespace, stack.RepoPath("config/samples/"+file))).To(Succeed())
}

func deadLetterTo(exchange v1alpha1.Name, routingKey v1alpha1.RoutingKey, queue v1alpha1.QueueName) *v1alpha1.DeadLetter {
	return &v1alpha1.DeadLetter{Exchange: &exchange, RoutingKey: &routingKey, QueueName: queue}
}

// topicBindings binds to a topic exchange, which is declared if it is missing.
func topicBindings(exchange v1alpha1.Name, patterns ...v1alpha1.RoutingKey) []v1alpha1.Binding {
	var bindings []v1alpha1.Binding
	for _, pattern := range patterns {
		bindings = append(bindings, v1alpha1.Binding{Exchange: exchange, ExchangeType: v1alpha1.ExchangeTopic, RoutingKey: pattern})
	}
	return bindings
}

func rawArguments(arguments stack.Table) *runtime.RawExtension {
	GinkgoHelper()
	return &runtime.RawExtension{Raw: must(json.Marshal(arguments))}
}

// fullSpec has one of each thing that Warren can put on a broker.
func fullSpec() queueSpec {
	return queueSpec{
		ApplyAs:    v1alpha1.ApplyAsPolicy,
		MessageTTL: "1h",
		Arguments:  rawArguments(stack.Table{"x-max-length": 5000}),
		DeadLetter: deadLetterTo("dlx", "failed", "failed"),
		Bindings:   topicBindings("events", "order.*"),
	}
}

// readyTogether makes queues with one spec that the operator first sees in a single batch.
func (s *scenario) readyTogether(spec queueSpec, names ...string) []*v1alpha1.ExpiringQueue {
	GinkgoHelper()
	s.operator.Kill()
	var queues []*v1alpha1.ExpiringQueue
	for _, name := range names {
		queue := s.newQueue(name, spec)
		queue.Finalizers = []string{v1alpha1.Finalizer}
		queues = append(queues, create(queue))
	}
	Expect(s.operator.Start(ctx)).To(Succeed())
	for _, queue := range queues {
		await(queue, beReady())
	}
	return queues
}

// Entries for tables that must hold on every kind of queue.
var (
	bothTypes = []TableEntry{
		Entry("on a classic queue", v1alpha1.QueueTypeClassic),
		Entry("on a quorum queue", v1alpha1.QueueTypeQuorum),
	}
	typesAndModes = []TableEntry{
		Entry("on a classic queue, by arguments", v1alpha1.QueueTypeClassic, v1alpha1.ApplyAsArguments),
		Entry("on a classic queue, by policy", v1alpha1.QueueTypeClassic, v1alpha1.ApplyAsPolicy),
		Entry("on a quorum queue, by arguments", v1alpha1.QueueTypeQuorum, v1alpha1.ApplyAsArguments),
		Entry("on a quorum queue, by policy", v1alpha1.QueueTypeQuorum, v1alpha1.ApplyAsPolicy),
	}
)
