package e2e_test

import (
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

// scenario is what one spec has to itself, so that specs can run at once and
// each can kill its operator. When the spec ends, audit checks all that the
// operator wrote.
type scenario struct {
	namespace string
	vhost     *stack.Vhost
	user      stack.User
	secret    *corev1.Secret
	broker    *v1alpha1.Broker
	operator  *stack.Operator

	audit *audit
}

// newScenario has a running operator and a ready Broker named default.
func newScenario() *scenario {
	GinkgoHelper()
	s := newEmptyScenario()
	s.start(rabbitMQ.Plain)
	return s
}

// newProxiedScenario is newScenario with a proxy between the operator and RabbitMQ.
func newProxiedScenario() (*scenario, *stack.Proxy) {
	GinkgoHelper()
	proxy := must(rabbitMQ.NewProxy())
	DeferCleanup(proxy.Close)
	s := newEmptyScenario()
	s.start(proxy.Endpoint)
	return s, proxy
}

// newEmptyScenario has only a namespace, a vhost and a policymaker with rights in it.
func newEmptyScenario() *scenario {
	GinkgoHelper()
	s := &scenario{namespace: must(servers.Kubernetes.NewNamespace(ctx, "e2e"))}
	s.audit = startAudit(s.namespace)
	s.setNewPassword()
	DeferCleanup(rabbitMQ.DeleteUser, s.user.Name)
	s.vhost = s.createVhost(s.namespace)
	return s
}

func (s *scenario) start(endpoint stack.Endpoint) {
	GinkgoHelper()
	s.connect(endpoint)
	s.startOperator()
	await(s.broker, beReady())
}

// connect creates the Secret and the Broker named default.
func (s *scenario) connect(endpoint stack.Endpoint) {
	GinkgoHelper()
	s.secret = create(s.newSecret("rabbitmq", endpoint))
	s.broker = create(s.newBroker(v1alpha1.DefaultBrokerName, s.secret.Name))
}

// startOperator starts an operator for the scenario's namespace. A later
// stack.WatchNamespaces among the flags replaces that limit.
func (s *scenario) startOperator(flags ...string) *stack.Operator {
	GinkgoHelper()
	flags = append([]string{stack.WatchNamespaces(s.namespace), "--zap-log-level=debug"}, flags...)
	operator := must(servers.StartOperator(ctx, flags...))
	DeferCleanup(func() error {
		s.audit.logs = append(s.audit.logs, operator.Log())
		return operator.Close()
	})
	s.operator = operator
	return operator
}

// createVhost creates a vhost in which the scenario's user has every right.
func (s *scenario) createVhost(name string) *stack.Vhost {
	GinkgoHelper()
	vhost := rabbitMQ.Vhost(name)
	Expect(vhost.Create(s.user)).To(Succeed())
	DeferCleanup(func() {
		if err := vhost.Delete(); !errors.Is(err, stack.ErrNotFound) {
			Expect(err).NotTo(HaveOccurred())
		}
	})
	return vhost
}

// setNewPassword changes the user's password on RabbitMQ, and not in the Secret.
func (s *scenario) setNewPassword() {
	GinkgoHelper()
	s.user = must(rabbitMQ.PutPolicymaker(s.namespace))
	s.audit.secrets = append(s.audit.secrets, s.user.Password)
}

// consume starts a consumer that lasts until it is closed or the spec ends.
func (s *scenario) consume(queue string, prefetch int) *stack.Consumer {
	GinkgoHelper()
	consumer := must(s.vhost.Consume(queue, prefetch))
	DeferCleanup(consumer.Close)
	return consumer
}

func (s *scenario) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}
