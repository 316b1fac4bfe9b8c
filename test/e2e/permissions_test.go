package e2e_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("The narrow broker permissions in the manual", func() {
	It("are enough for every kind, and refuse other names", func() {
		var narrow stack.Permissions
		Expect(json.Unmarshal([]byte(codeBlocks(repoFile("docs/permissions.md"), "json")[0]), &narrow)).To(Succeed())
		s := newEmptyScenario()
		Expect(s.vhost.Permit(s.user, narrow)).To(Succeed())
		Expect(s.vhost.DeclareExchange("events", "topic")).To(Succeed())
		s.start(rabbitMQ.Plain)

		_, retry := s.retriedOrders(queueSpec{
			QueueName: "shop.orders", Type: v1alpha1.QueueTypeQuorum, ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h",
			Bindings: []v1alpha1.Binding{{Exchange: "events", RoutingKey: "order.*"}},
		}, retrySpec{MaxAttempts: new(int32(2))})
		s.readyQueue("tasks", queueSpec{QueueName: "shop.tasks", DeadLetter: &v1alpha1.DeadLetter{QueueName: "shop.failed"}})
		Expect(s.vhost.Fill("shop.orders", 2)).To(Succeed())

		everything := v1alpha1.MessageMatch{All: true}
		await(create(&v1alpha1.MessagePurgeJob{ObjectMeta: s.meta("purge"), Spec: v1alpha1.MessagePurgeJobSpec{
			JobSpec: v1alpha1.JobSpec{Target: v1alpha1.JobTarget{ExpiringQueue: "orders"}, Match: everything},
			Archive: &v1alpha1.Archive{QueueName: "shop.removed"},
		}}), beReady(), HaveField("Status.Removed", int64(2)))
		await(create(&v1alpha1.MessageReplayJob{ObjectMeta: s.meta("replay"), Spec: v1alpha1.MessageReplayJobSpec{
			JobSpec: v1alpha1.JobSpec{Target: v1alpha1.JobTarget{QueueName: "shop.removed"}, Match: everything},
		}}), beReady(), HaveField("Status.Replayed", int64(2)))
		Eventually(s.depth("shop.orders")).Should(Equal(2))
		await(retry, beReady())

		await(s.createQueue("billing", queueSpec{}), beWaiting(v1alpha1.ReasonBrokerRefused), say("billing"))
		Expect(s.vhost.HasQueue("billing")).To(BeFalse())
	})
})
