package e2e_test

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("A Broker", func() {
	It("reports RabbitMQ's version", func() {
		s := newScenario()
		Expect(s.broker.Status.Version).To(Equal(must(rabbitMQ.Version())))
	})

	DescribeTable("connects with a Secret",
		func(data func(*scenario) map[string]string, lineEnd string) {
			s := newEmptyScenario()
			secret := &corev1.Secret{ObjectMeta: s.meta("rabbitmq"), StringData: data(s)}
			for key := range secret.StringData {
				secret.StringData[key] += lineEnd
			}
			broker := create(s.newBroker("default", create(secret).Name))
			s.startOperator()

			await(broker, beReady())
			s.readyQueue("orders", queueSpec{})
			Expect(s.vhost.HasQueue("orders")).To(BeTrue())
		},
		Entry("of host and port", hostForm, ""),
		Entry("of uri, whose values end in a newline", uriForm, "\n"),
		Entry("of uri, whose values end in CRLF", uriForm, "\r\n"),
		Entry("of host and port, whose values end in CRLF", hostForm, "\r\n"),
	)

	It("is waited for, and waits for its Secret", func() {
		s := newEmptyScenario()
		s.startOperator()
		queue := s.createQueue("orders", queueSpec{})
		await(queue, beWaiting(v1alpha1.ReasonBrokerNotFound))

		broker := create(s.newBroker("default", "late"))
		await(broker, beWaiting(v1alpha1.ReasonSecretNotFound), say("late"))
		await(queue, beWaiting(v1alpha1.ReasonSecretNotFound))

		create(s.newSecret("late", rabbitMQ.Plain))
		await(broker, beReady())
		await(queue, beReady())
	})

	It("stalls on a Secret that lacks a key, and names the key", func() {
		s := newScenario()
		edit(s.secret, func() { delete(s.secret.Data, "username") })
		await(s.broker, beStalled(v1alpha1.ReasonInvalidSecret), say("username"))

		edit(s.secret, func() { s.secret.Data["username"] = []byte(s.user.Name) })
		await(s.broker, beReady())
	})

	It("does not repeat a password from an address that it cannot parse", func() {
		s := newScenario()
		edit(s.secret, func() {
			s.secret.Data["amqpUri"] = fmt.Appendf(nil, "amqp://%s:%s@%s:port", s.user.Name, s.user.Password, stack.Loopback)
		})
		// The audit looks for the password.
		await(s.broker, beStalled(v1alpha1.ReasonInvalidSecret), say("amqpUri"))
	})

	It("follows a rotated password", func() {
		s := newScenario()
		queue := s.readyQueue("orders", queueSpec{})

		s.setNewPassword()
		await(s.broker, beWaiting(v1alpha1.ReasonAuthenticationFailed))
		await(queue, beWaiting(v1alpha1.ReasonAuthenticationFailed))

		edit(s.secret, func() { s.secret.Data["password"] = []byte(s.user.Password) })
		Eventually(latest(s.broker), pollInterval+slack).Should(beReady())
		await(queue, beReady())
		s.readyQueue("invoices", queueSpec{})
		Expect(s.vhost.HasQueue("invoices")).To(BeTrue())
	})

	It("cannot be used from another namespace", func() {
		owner, outsider := newEmptyScenario(), newEmptyScenario()
		owner.connect(rabbitMQ.Plain)
		owner.startOperator(stack.WatchNamespaces(owner.namespace, outsider.namespace))
		await(owner.broker, beReady())
		ref := v1alpha1.BrokerReference{Name: owner.broker.Name, Namespace: owner.namespace}

		By("naming it from its own namespace, which works")
		owner.readyQueue("orders", queueSpec{BrokerRef: ref})

		fresh := outsider.createQueue("fresh", queueSpec{BrokerRef: ref})
		taken := outsider.createQueue("orders", queueSpec{BrokerRef: ref, DeletionPolicy: v1alpha1.DeletionDelete})
		await(fresh, beStalled(v1alpha1.ReasonAccessDenied))
		await(taken, beStalled(v1alpha1.ReasonAccessDenied))
		remove(taken)
		Consistently(owner.vhost.Queues).Should(ConsistOf(HaveField("Name", "orders")))
	})

	It("serves other vhosts, and waits for one that is missing", func() {
		s := newScenario()
		name := s.namespace + "/café #1"
		queue := s.createQueue("orders", queueSpec{Vhost: v1alpha1.Name(name), ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h"})
		await(queue, beWaiting(v1alpha1.ReasonVhostNotFound))

		vhost := s.createVhost(name)
		await(queue, beReady())
		Expect(vhost.PolicyOf("orders")).To(define("message-ttl", 3_600_000))
		Expect(s.vhost.Queues()).To(BeEmpty())
	})

	Context("with TLS under a private CA", func() {
		var s *scenario
		var trusted map[string][]byte

		BeforeEach(func() {
			s = newEmptyScenario()
			trusted = map[string][]byte{
				"ca.crt":  rabbitMQ.Certificates.CA,
				"tls.crt": rabbitMQ.Certificates.Client.Certificate,
				"tls.key": rabbitMQ.Certificates.Client.Key,
			}
			s.audit.secrets = append(s.audit.secrets, strings.Split(string(trusted["tls.key"]), "\n")[2])
			s.startOperator()
		})

		connect := func(address map[string]string, certificates map[string][]byte) *corev1.Secret {
			create(&corev1.Secret{ObjectMeta: s.meta("rabbitmq"), StringData: address})
			tls := create(&corev1.Secret{ObjectMeta: s.meta("tls"), Data: maps.Clone(certificates)})
			s.broker = s.newBroker("default", "rabbitmq")
			s.broker.Spec.TLSSecretRef = &v1alpha1.SecretReference{Name: tls.Name}
			create(s.broker)
			return tls
		}

		It("takes the host and port form", func() {
			connect(hostData(s, rabbitMQ.Secure), trusted)
			s.readyQueue("orders", fullSpec())
			Expect(s.vhost.PolicyOf("orders")).To(define("message-ttl", 3_600_000))
		})

		DescribeTable("fails until the certificates are right",
			func(spoil func(certificates map[string][]byte)) {
				spoiled := maps.Clone(trusted)
				spoil(spoiled)
				tls := connect(s.newSecret("", rabbitMQ.Secure).StringData, spoiled)
				await(s.broker, beWaiting(v1alpha1.ReasonBrokerUnreachable))

				edit(tls, func() { tls.Data = trusted })
				await(s.broker, beReady())
				s.readyQueue("orders", queueSpec{})
				Expect(s.vhost.HasQueue("orders")).To(BeTrue())
			},
			Entry("with no client certificate", func(certificates map[string][]byte) {
				delete(certificates, "tls.crt")
				delete(certificates, "tls.key")
			}),
			Entry("with another CA", func(certificates map[string][]byte) {
				certificates["ca.crt"] = must(stack.NewCertificates()).CA
			}),
		)
	})
})

func uriForm(s *scenario) map[string]string {
	return s.newSecret("", rabbitMQ.Plain).StringData
}

func hostForm(s *scenario) map[string]string {
	return hostData(s, rabbitMQ.Plain)
}

// hostData is a Secret as the RabbitMQ Cluster Operator writes it, plus the stack's unusual management port.
func hostData(s *scenario, endpoint stack.Endpoint) map[string]string {
	return map[string]string{
		"host":           stack.Loopback,
		"port":           strconv.Itoa(endpoint.AMQPPort),
		"managementPort": strconv.Itoa(endpoint.ManagementPort),
		"username":       s.user.Name,
		"password":       s.user.Password,
		"provider":       "rabbitmq",
		"type":           "rabbitmq",
	}
}
