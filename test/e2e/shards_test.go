package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = It("Two shards on one vhost each serve their own Broker's objects, and leave the other's policies alone", anyVersion, func() {
	s := newEmptyScenario()
	s.secret = create(s.newSecret("rabbitmq", rabbitMQ.Plain))
	queues, operators := map[string]*v1alpha1.ExpiringQueue{}, map[string]*stack.Operator{}
	onShard := func(shard string) queueSpec {
		return queueSpec{BrokerRef: v1alpha1.BrokerReference{Name: shard}, ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h"}
	}
	for _, shard := range []string{"a", "b"} {
		broker := s.newBroker(shard, s.secret.Name)
		broker.Labels = map[string]string{"shard": shard}
		create(broker)
		operators[shard] = s.startOperator("--broker-selector=shard=" + shard)
		queues[shard] = s.readyQueue(shard, onShard(shard))
	}
	Expect(queues["a"].Status.Policy).NotTo(Equal(queues["b"].Status.Policy))

	operators["b"].Kill()
	waiting := s.createQueue("b2", onShard("b"))
	Expect(s.vhost.DeleteQueue("b")).To(Succeed())
	s.readyQueue("a2", onShard("a"))
	Consistently(latest(waiting)).Should(HaveField("Status.Conditions", BeEmpty()))
	Expect(s.vhost.Policy(queues["b"].Status.Policy)).To(HaveField("Pattern", "^b$"))

	Expect(operators["b"].Start(ctx)).To(Succeed())
	await(waiting, beInSync())
	Eventually(s.exists("b")).Should(BeTrue())
})
