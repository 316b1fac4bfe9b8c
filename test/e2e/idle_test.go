package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = DescribeTable("expireWhen: UnusedAndEmpty spares a queue with any message or client, and then lets it go", func(queueType v1alpha1.QueueType) {
	s := newScenario()
	// An expiry from a catch-all policy would take the backlog.
	Expect(s.vhost.PutPolicy(stack.Policy{Name: "tidy", Pattern: "^backlog$", Definition: stack.Table{"expires": 10_000}})).To(Succeed())
	spec := queueSpec{Type: queueType, Expires: "2s", ExpireWhen: v1alpha1.ExpireWhenUnusedAndEmpty, MessageTTL: "1h"}
	queues := map[string]*v1alpha1.ExpiringQueue{}
	for _, name := range []string{"idle", "backlog", "unacked", "retried", "published", "polled", "consumed"} {
		spec.Bindings = topicBindings("events", v1alpha1.RoutingKey(name))
		if spec.MessageTTL = "1h"; name == "published" {
			spec.MessageTTL = "1ms"
		}
		queues[name] = s.readyQueue(name, spec)
	}
	Expect(s.arguments("idle")).NotTo(HaveKey("x-expires"))
	Expect(queues["idle"]).To(haveSetting("expires", "2s", v1alpha1.SourceWarren))

	for _, name := range []string{"backlog", "unacked", "retried"} {
		Expect(s.vhost.Fill(name, 1)).To(Succeed())
	}
	await(s.createRetry("retried", waits("1h")), beInSync())
	s.rejectOne("retried")
	consumer := s.consume("consumed", 1)
	Expect(s.vhost.WithChannel(func(channel *amqp.Channel) error {
		held := takeOne(channel, "unacked")
		use := func() (bool, error) {
			Expect(s.vhost.Publish("events", "published", amqp.Publishing{})).To(Succeed())
			Expect(s.vhost.WithChannel(func(brief *amqp.Channel) error { _, _, err := brief.Get("polled", true); return err })).To(Succeed())
			return s.vhost.HasQueue("idle")
		}
		Eventually(use).WithPolling(time.Second).Should(BeFalse())
		Consistently(use, 12*time.Second, time.Second).Should(BeFalse())
		for name, queue := range queues {
			if name != "idle" {
				Expect(latest(queue)()).To(beInSync(), name)
			}
		}
		return held.Ack(false)
	})).To(Succeed())
	await(queues["idle"], beExpired())

	consumer.Close()
	Expect(s.vhost.Drain("backlog")).To(HaveLen(1))
	Expect(s.operator.Restart(ctx)).To(Succeed())
	for _, name := range []string{"idle", "backlog", "unacked", "published", "polled", "consumed"} {
		await(queues[name], beExpired())
		Expect(s.vhost.HasQueue(name)).To(BeFalse())
	}
	Expect(s.vhost.HasQueue("retried")).To(BeTrue())
}, bothTypes)
