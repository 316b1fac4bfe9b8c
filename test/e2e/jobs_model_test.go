package e2e_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/sweep"
	"github.com/warren-operator/warren/test/stack"
)

// awkwardMessages have missing and repeated IDs, identical and binary bodies, and nested headers.
// The correlation ID tells them apart, and one in every so many has the header doomed.
func awkwardMessages(random *rand.Rand, count, every int) []amqp.Publishing {
	messages := make([]amqp.Publishing, count)
	for i := range messages {
		message := amqp.Publishing{
			CorrelationId: strconv.Itoa(i), DeliveryMode: amqp.Persistent,
			MessageId: []string{"", "twin", strconv.Itoa(i)}[random.IntN(3)],
			Body:      [][]byte{[]byte("the same"), {0, 255, byte(i), 0xc3}, []byte(`{"n": 1}`)}[random.IntN(3)],
			Headers:   amqp.Table{"doomed": random.IntN(every) == 0},
		}
		if random.IntN(4) == 0 {
			message.Headers["nested"] = amqp.Table{"doomed": true, "list": []any{int16(i), amqp.Table{"deep": []byte{0}}}}
		}
		messages[i] = message
	}
	return messages
}

// doomed selects by that header.
type doomed struct{ all bool }

func (d doomed) All() bool { return d.all }

func (d doomed) Matches(message *amqp.Delivery) (bool, error) {
	return d.all || message.Headers["doomed"] == true, nil
}

// expectToHold empties a queue. It names the first difference alone, as the lists are long.
func (s *scenario) expectToHold(queue string, want []amqp.Publishing, about string) {
	GinkgoHelper()
	deliveries := must(s.vhost.Drain(queue))
	Expect(len(deliveries)).To(Equal(len(want)), "depth of %s after %s", queue, about) //nolint:ginkgolinter // HaveLen would print them all.
	for i := range want {
		if got := published(deliveries[i]); !reflect.DeepEqual(got, want[i]) {
			Expect(got).To(Equal(want[i]), "message %d of %s after %s", i, queue, about)
		}
	}
}

func (s *scenario) expectPeakBelow(limit int64, why string) {
	GinkgoHelper()
	peak := must(s.operator.PeakMemory())
	AddReportEntry("peak MiB", peak>>20)
	Expect(peak).To(BeNumerically("<", limit), why)
}

// lock takes a queue for the engine alone, with no operator.
func (s *scenario) lock(queue string) *sweep.Queue {
	GinkgoHelper()
	credentials := map[string][]byte{}
	for key, value := range s.newSecret("", rabbitMQ.Plain).StringData {
		credentials[key] = []byte(value)
	}
	client := broker.NewClient(must(broker.NewEndpoint(credentials, nil)))
	DeferCleanup(client.Close)
	locked := must(sweep.Lock(ctx, sweep.Vhost{Client: client, Info: must(client.Info(ctx)), Name: s.vhost.Name}, queue))
	DeferCleanup(locked.Close)
	return locked
}

var _ = DescribeTableSubtree("A walk", func(queueType v1alpha1.QueueType) {
	It("removes exactly the matches among 100,000 awkward messages", func() {
		s := newScenario()
		s.declareFilled("orders", queueType, 0)
		messages := awkwardMessages(rand.New(rand.NewPCG(1, 1)), 100_000, 20)
		Expect(s.vhost.Publish("", "orders", messages...)).To(Succeed())
		var survivors []amqp.Publishing
		for _, message := range messages {
			if message.Headers["doomed"] == false {
				survivors = append(survivors, message)
			}
		}
		Expect(s.purge("big", jobSpec{Match: messagesBy{Headers: []v1alpha1.HeaderMatch{{Name: "doomed", Value: "true"}}}})).To(
			And(havePurged(len(messages)-len(survivors)), count("Scanned", len(messages))))
		s.expectToHold("orders", survivors, "the purge")
	})

	It("does what a model says, for random queues and jobs", func() {
		s := newEmptyScenario()
		s.declareFilled("orders", queueType, 0)
		s.declareFilled("next", queueType, 0)
		queue := s.lock("orders")
		for seed := range uint64(40) {
			random := rand.New(rand.NewPCG(seed, 2))
			one := func(in int) bool { return random.IntN(in) == 0 }
			messages := awkwardMessages(random, random.IntN([]int{3, 40, 400, 2500}[random.IntN(4)]), 1+random.IntN(10))
			selector := doomed{all: one(5)}
			job := &sweep.Job{Select: selector, DryRun: one(8)}
			job.Republish = !job.DryRun && one(2)
			if one(3) {
				job.Limit = 1 + random.Int64N(int64(len(messages)/2+1))
			}
			if one(3) {
				job.AbortAbove = new(random.Int64N(int64(len(messages) + 1)))
			}
			if one(2) {
				job.Send, job.Keep = sweep.Move("next"), one(3)
			}
			about := fmt.Sprintf("seed %d: %d messages, %+v", seed, len(messages), *job)

			var matches []int
			for i, message := range messages {
				if selector.all || message.Headers["doomed"] == true {
					matches = append(matches, i)
				}
			}
			aborts := job.AbortAbove != nil && int64(len(matches)) > *job.AbortAbove
			if job.Limit > 0 && !aborts {
				matches = matches[:min(len(matches), int(job.Limit))]
			}
			acted := map[int]bool{}
			for _, i := range matches {
				if !aborts && !job.DryRun {
					acted[i] = true
				}
			}
			var left, sent []amqp.Publishing
			for i, message := range messages {
				if !acted[i] || job.Keep {
					left = append(left, message)
				}
				if acted[i] && job.Send != nil {
					sent = append(sent, message)
				}
			}

			Expect(s.vhost.Publish("", "orders", messages...)).To(Succeed())
			if one(2) { // A quorum queue keeps messages that were delivered before apart from the others.
				look := &sweep.Job{Select: doomed{all: true}, DryRun: true, Limit: 1 + random.Int64N(int64(len(messages)+1))}
				must(queue.Run(ctx, look, must(queue.Admit(ctx, look))))
			}
			tally, err := queue.Run(ctx, job, must(queue.Admit(ctx, job)))
			if aborts {
				Expect(broker.ReasonOf(err)).To(Equal(v1alpha1.ReasonTooManyMatches), about)
			} else {
				Expect(err).NotTo(HaveOccurred(), about)
			}
			Expect([]int64{tally.Matched, tally.Done}).To(Equal([]int64{int64(len(matches)), int64(len(acted))}), about)
			Expect(tally.Redelivered).To(BeNumerically("<=", len(left)), about)
			s.expectToHold("orders", left, about)
			s.expectToHold("next", sent, about)
		}
	})

	It("refuses a queue that is too deep to hold before it takes a message", func() {
		s := newEmptyScenario()
		s.declareFilled("orders", queueType, 101)
		queue, job := s.lock("orders"), &sweep.Job{Select: doomed{}, MaxHeld: 100}
		_, err := queue.Admit(ctx, job)
		Expect(err).To(And(HaveField("Reason", v1alpha1.ReasonQueueTooDeep), MatchError(ContainSubstring("survivors: Republish"))))
		job.Republish = true
		Expect(queue.Run(ctx, job, must(queue.Admit(ctx, job)))).To(HaveField("Scanned", BeEquivalentTo(101)))
		Expect(s.vhost.Drain("orders")).To(And(HaveLen(101), HaveEach(HaveField("Redelivered", false))))
	})

	It("keeps the operator small while it holds survivors of 16 MiB", anyVersion, func() {
		const large = 24
		s := newScenario()
		s.declareFilled("orders", queueType, 0)
		body := bytes.Repeat([]byte{'x'}, 16<<20)
		for i := range large {
			Expect(s.vhost.Publish("", "orders", amqp.Publishing{MessageId: strconv.Itoa(i), Body: body})).To(Succeed())
		}
		Expect(s.purge("none", jobSpec{Match: where("body.startsWith('y')")})).To(count("Scanned", large))
		Expect(s.vhost.Depth("orders")).To(Equal(large))
		s.expectPeakBelow(320<<20, "the bodies alone are 384 MiB")
	})

	It("keeps the operator small when messages of 16 MiB follow small ones", anyVersion, func() {
		const small, large = 300, 24
		s := newScenario()
		// The small ones have the job ask for a thousand at once.
		s.declareFilled("orders", queueType, small)
		body := bytes.Repeat([]byte{'x'}, 16<<20)
		for i := range large {
			Expect(s.vhost.Publish("", "orders", amqp.Publishing{MessageId: strconv.Itoa(small + i), Body: body})).To(Succeed())
		}
		s.declareFilled("next", v1alpha1.QueueTypeClassic, 0, stack.Table{"x-message-ttl": 0})
		Expect(s.replay("large", replaySpec{
			JobSpec: jobSpec{Match: where("body.startsWith('x')")}, To: toQueue("next"), RatePerSecond: new(int32(4)),
		})).To(haveReplayed(large))
		s.expectPeakBelow(320<<20, "the bodies alone are 384 MiB")
	})
}, bothTypes)
