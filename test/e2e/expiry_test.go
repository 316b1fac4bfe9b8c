package e2e_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("Expiry", func() {
	// Long enough that a loaded machine still sees the queue before it goes.
	const expires = 10 * time.Second
	expiresField := v1alpha1.Duration(expires.String())

	var s *scenario
	BeforeEach(func() { s = newScenario() })

	expiredQueue := func() *v1alpha1.ExpiringQueue {
		GinkgoHelper()
		queue := s.createQueue("temp", queueSpec{Expires: "5s", Bindings: topicBindings("events", "#")})
		await(queue, beExpired())
		return queue
	}

	DescribeTable("drops a message after its TTL",
		func(queueType v1alpha1.QueueType, applyAs v1alpha1.ApplyAs) {
			s.readyQueue("temp", queueSpec{Type: queueType, ApplyAs: applyAs, MessageTTL: "3s"})
			s.expectMessageTTL("temp", 3*time.Second)
		},
		typesAndModes,
	)

	DescribeTable("lets an unused queue go while it watches, and leaves it gone across a restart",
		func(queueType v1alpha1.QueueType, applyAs v1alpha1.ApplyAs) {
			created := time.Now()
			queue := s.readyQueue("temp", queueSpec{Type: queueType, ApplyAs: applyAs, Expires: expiresField})

			// A quorum queue looks at its clock only every few seconds.
			Eventually(s.exists("temp"), expires+5*time.Second+slack).Should(BeFalse())
			Expect(time.Since(created)).To(BeNumerically(">=", expires))
			await(queue, beExpired())

			Expect(s.operator.Restart(ctx)).To(Succeed())
			s.readyQueue("after-restart", queueSpec{})
			Consistently(s.exists("temp")).Should(BeFalse())
			Expect(latest(queue)()).To(beExpired())
			Expect(eventNotes(queue, v1alpha1.ReasonDriftRepaired)()).To(BeEmpty())
		},
		typesAndModes,
	)

	It("keeps a queue while it has a consumer", func() {
		queue := s.readyQueue("temp", queueSpec{Expires: expiresField})
		consumer := s.consume("temp", 1)
		Consistently(s.exists("temp"), expires+severalPolls).Should(BeTrue())
		Expect(latest(queue)()).To(beInSync())

		consumer.Close()
		await(queue, beExpired())
	})

	It("works while the operator is down", func() {
		queue := s.readyQueue("temp", queueSpec{Expires: expiresField})
		s.operator.Kill()
		Eventually(s.exists("temp"), expires+slack).Should(BeFalse())

		Expect(s.operator.Start(ctx)).To(Succeed())
		await(queue, beExpired())
		Expect(s.vhost.HasQueue("temp")).To(BeFalse())
	})

	It("restores a queue that went before it could have expired", func() {
		queue := s.readyQueue("temp", queueSpec{Expires: "1h"})
		Expect(s.vhost.DeleteQueue("temp")).To(Succeed())

		Eventually(s.exists("temp")).Should(BeTrue())
		await(queue, beInSync())
	})

	DescribeTable("brings an expired queue back, with its bindings",
		func(revive func(*v1alpha1.ExpiringQueue)) {
			queue := expiredQueue()
			revive(queue)
			Eventually(s.bindingsOf("temp")).Should(ConsistOf(comeFrom("events", "#")))
			await(queue, beInSync())
		},
		Entry("when its spec changes", func(queue *v1alpha1.ExpiringQueue) {
			edit(queue, func() { queue.Spec.Expires = "1h" })
		}),
		Entry("when its reconcile-at annotation changes", func(queue *v1alpha1.ExpiringQueue) {
			edit(queue, func() { queue.Annotations = map[string]string{v1alpha1.ReconcileAtAnnotation: "now"} })
		}),
		Entry("when an application declares it", func(*v1alpha1.ExpiringQueue) {
			Expect(s.vhost.DeclareQueue("temp", stack.Table{"x-expires": 5000})).To(Succeed())
			s.consume("temp", 1)
		}),
	)

	DescribeTable("lets queues that share a policy go on time while neighbours come and go",
		func(queueType v1alpha1.QueueType) {
			spec := queueSpec{
				Type: queueType, ApplyAs: v1alpha1.ApplyAsPolicy, Expires: expiresField, DeletionPolicy: v1alpha1.DeletionDelete,
			}
			queues := s.readyTogether(spec, "first", "second", "leaver")
			deadline := time.Now().Add(expires + 5*time.Second + slack)
			shared := must(s.vhost.PolicyOf("first"))
			Expect(s.vhost.PolicyOf("second")).To(Equal(shared))
			remove(queues[2])

			// Each edit of the shared policy would restart the clock, so the queues would never go.
			for i := 0; must(s.vhost.HasQueue("first")) || must(s.vhost.HasQueue("second")); i++ {
				Expect(time.Now()).To(BeTemporally("<", deadline), "the neighbours have kept the queues alive")
				remove(s.readyQueue(fmt.Sprint("neighbour-", i), spec))
			}
			await(queues[0], beExpired())
			await(queues[1], beExpired())
		},
		bothTypes,
	)
})
