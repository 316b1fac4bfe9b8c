package e2e_test

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	amqp "github.com/rabbitmq/amqp091-go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

type (
	jobSpec    = v1alpha1.JobSpec
	replaySpec = v1alpha1.MessageReplayJobSpec
	messagesBy = v1alpha1.MessageMatch
)

var everything = messagesBy{All: true}

func withIDs(ids ...string) messagesBy { return messagesBy{MessageIDs: ids} }

func where(expression string) messagesBy { return messagesBy{Expression: expression} }

// everyNth matches the messages of stack.Messages whose number divides by n.
func everyNth(n int) messagesBy { return where(fmt.Sprintf("int(body) %% %d == 0", n)) }

func (s *scenario) jobMeta(name string, spec *jobSpec) metav1.ObjectMeta {
	if spec.Target == (v1alpha1.JobTarget{}) {
		spec.Target.QueueName = "orders"
	}
	return s.meta(name)
}

// newPurge builds a job, by default for the queue orders.
func (s *scenario) newPurge(name string, spec jobSpec) *v1alpha1.MessagePurgeJob {
	meta := s.jobMeta(name, &spec)
	return &v1alpha1.MessagePurgeJob{ObjectMeta: meta, Spec: v1alpha1.MessagePurgeJobSpec{JobSpec: spec}}
}

func (s *scenario) newArchivingPurge(name string, spec jobSpec, archive v1alpha1.Archive) *v1alpha1.MessagePurgeJob {
	job := s.newPurge(name, spec)
	job.Spec.Archive = &archive
	return job
}

func (s *scenario) newReplay(name string, spec replaySpec) *v1alpha1.MessageReplayJob {
	meta := s.jobMeta(name, &spec.JobSpec)
	return &v1alpha1.MessageReplayJob{ObjectMeta: meta, Spec: spec}
}

// purge runs a job to its end, whichever that is.
func (s *scenario) purge(name string, spec jobSpec) *v1alpha1.MessagePurgeJob {
	GinkgoHelper()
	return finish(create(s.newPurge(name, spec)))
}

func (s *scenario) replay(name string, spec replaySpec) *v1alpha1.MessageReplayJob {
	GinkgoHelper()
	return finish(create(s.newReplay(name, spec)))
}

func finish[Job client.Object](job Job) Job {
	GinkgoHelper()
	Eventually(latest(job), 3*patience, 50*time.Millisecond).Should(HaveField("Status.Phase", BeElementOf(v1alpha1.JobComplete, v1alpha1.JobFailed)))
	return job
}

func toQueue(name v1alpha1.QueueName) *v1alpha1.ReplayDestination {
	return &v1alpha1.ReplayDestination{QueueName: name}
}

func beComplete(reason string) types.GomegaMatcher {
	return And(
		haveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, reason),
		haveCondition(v1alpha1.ConditionComplete, metav1.ConditionTrue, reason),
	)
}

func haveFailed(reason string) types.GomegaMatcher {
	return And(beStalled(reason), haveCondition(v1alpha1.ConditionFailed, metav1.ConditionTrue, reason))
}

// count matches a job whose status has a number in a field, such as Scanned.
func count(field string, want int) types.GomegaMatcher {
	return HaveField("Status."+field, BeEquivalentTo(want))
}

func havePurged(removed int) types.GomegaMatcher {
	return And(beComplete(v1alpha1.ReasonPurged), count("Removed", removed))
}

func haveReplayed(replayed int) types.GomegaMatcher {
	return And(beComplete(v1alpha1.ReasonReplayed), count("Replayed", replayed))
}

// declareFilled declares a queue as an application would, and fills it with numbered messages.
func (s *scenario) declareFilled(queue string, queueType v1alpha1.QueueType, messages int, arguments ...stack.Table) {
	GinkgoHelper()
	all := ofType(queueType)
	for _, more := range arguments {
		for name, value := range more {
			all[name] = value
		}
	}
	Expect(s.vhost.DeclareQueue(queue, all)).To(Succeed())
	Expect(s.vhost.Fill(queue, messages)).To(Succeed())
}

// drainIDs empties a queue, and gives the IDs in order.
func (s *scenario) drainIDs(queue string) []string {
	GinkgoHelper()
	ids := []string{}
	for _, delivery := range must(s.vhost.Drain(queue)) {
		ids = append(ids, delivery.MessageId)
	}
	return ids
}

// idsBelow lists the IDs of stack.Messages(end), less those that drop is true of.
func idsBelow(end int, drop ...func(int) bool) []string {
	ids := []string{}
	for number := range end {
		if !slices.ContainsFunc(drop, func(dropped func(int) bool) bool { return dropped(number) }) {
			ids = append(ids, strconv.Itoa(number))
		}
	}
	return ids
}

func multipleOf(n int) func(int) bool { return func(number int) bool { return number%n == 0 } }

func noMultipleOf(n int) func(int) bool { return func(number int) bool { return number%n != 0 } }

func among(numbers ...int) func(int) bool {
	return func(number int) bool { return slices.Contains(numbers, number) }
}

// spendDeliveries has every message of a quorum queue delivered and given back so many times.
func (s *scenario) spendDeliveries(queue string, times int) {
	GinkgoHelper()
	depth := must(s.vhost.Depth(queue))
	for range times {
		consumer := s.consume(queue, depth)
		for range depth {
			must(consumer.Next())
		}
		consumer.Close()
		Eventually(s.depth(queue), patience, 20*time.Millisecond).Should(Equal(depth))
	}
}

// limitDeliveries sets a queue's delivery limit by a policy that is not Warren's.
func (s *scenario) limitDeliveries(queue string, limit int) {
	GinkgoHelper()
	Expect(s.vhost.PutPolicy(stack.Policy{
		Name: "limit", Pattern: "^" + queue + "$", ApplyTo: "quorum_queues", Definition: stack.Table{"delivery-limit": limit},
	})).To(Succeed())
}

// publishUntilStopped publishes a few hundred messages a second, numbered from first. stop gives the number after the last.
func (s *scenario) publishUntilStopped(queue string, first int) (stop func() int) {
	stopped, next := make(chan struct{}), make(chan int, 1)
	go func() {
		defer GinkgoRecover()
		number := first
		defer func() { next <- number }()
		Expect(s.vhost.WithChannel(func(channel *amqp.Channel) error {
			Expect(channel.Confirm(false)).To(Succeed())
			for ; ; number++ {
				select {
				case <-stopped:
					return nil
				case <-time.After(2 * time.Millisecond):
				}
				id := strconv.Itoa(number)
				confirm := must(channel.PublishWithDeferredConfirm("", queue, false, false, amqp.Publishing{MessageId: id, Body: []byte(id)}))
				Expect(confirm.Wait()).To(BeTrue())
			}
		})).To(Succeed())
	}()
	stop = sync.OnceValue(func() int { close(stopped); return <-next })
	DeferCleanup(func() { stop() })
	return stop
}

// published is what a delivery shows of the message as it was sent.
func published(delivery amqp.Delivery) amqp.Publishing {
	delete(delivery.Headers, "x-delivery-count")
	if len(delivery.Headers) == 0 {
		delivery.Headers = nil
	}
	return amqp.Publishing{
		Headers: delivery.Headers, Body: delivery.Body, ContentType: delivery.ContentType, ContentEncoding: delivery.ContentEncoding,
		DeliveryMode: delivery.DeliveryMode, Priority: delivery.Priority, CorrelationId: delivery.CorrelationId,
		ReplyTo: delivery.ReplyTo, Expiration: delivery.Expiration, MessageId: delivery.MessageId,
		Timestamp: delivery.Timestamp, Type: delivery.Type, UserId: delivery.UserId, AppId: delivery.AppId,
	}
}

// headersOfEveryType has a value of each type that AMQP knows.
func headersOfEveryType() amqp.Table {
	return amqp.Table{
		"bool": true, "int8": int8(-8), "uint8": uint8(8), "int16": int16(-16), "uint16": uint16(16), "int32": int32(-32),
		"uint32": uint32(32), "int64": int64(1<<53 + 1), "float32": float32(0.1), "float64": 0.1, "text": "é", "bytes": []byte{0, 255},
		"decimal": amqp.Decimal{Scale: 2, Value: 1999}, "time": time.Unix(1_700_000_000, 0), "void": nil,
		"nested": amqp.Table{"list": []any{int16(1), "two", amqp.Table{"three": 3.0}}},
	}
}
