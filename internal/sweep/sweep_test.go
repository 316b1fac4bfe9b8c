package sweep

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/topology"
)

// These test what needs no broker. test/e2e holds the walk itself against a model.

type some struct{}

func (some) All() bool                            { return false }
func (some) Matches(*amqp.Delivery) (bool, error) { return false, nil }

func TestDeliveryLimitIsLiftedOrRefused(t *testing.T) {
	for _, c := range []struct {
		argument, policy, operator topology.Value
		before4, republish         bool
		lift, fixed                bool
	}{
		{lift: true},
		{before4: true},
		{policy: "5", before4: true, lift: true},
		{policy: "-1"},
		{policy: "2147483647"},
		{argument: "-1"},
		{argument: "-1", policy: "5", lift: true},
		{argument: "0", fixed: true},
		{argument: "50", policy: "5", fixed: true},
		{argument: "5", policy: "-1", fixed: true},
		{operator: "50", policy: "5", fixed: true},
		{argument: "5", republish: true},
		{policy: "5", republish: true, lift: true},
	} {
		live := &topology.Queue{Declaration: topology.Declaration{Type: topology.Quorum, Arguments: topology.Table{"x-delivery-limit": c.argument}}}
		admission, err := admit(&Job{Select: some{}, Republish: c.republish}, live, topology.Sources{
			Declaration: live.Declaration, Policy: topology.Table{"delivery-limit": c.policy}, OperatorPolicy: topology.Table{"delivery-limit": c.operator},
		}, c.before4)
		g := NewWithT(t)
		g.Expect(admission.NeedsLift).To(Equal(c.lift), "%+v", c)
		if c.fixed {
			g.Expect(broker.ReasonOf(err)).To(Equal(v1alpha1.ReasonDeliveryLimitFixed), "%+v", c)
		} else {
			g.Expect(err).NotTo(HaveOccurred(), "%+v", c)
		}
	}
}

func died(queue, reason string) any {
	return amqp.Table{"queue": queue, "reason": reason, "routing-keys": []any{"key in " + queue}}
}

func TestOrigin(t *testing.T) {
	for want, deaths := range map[string][]any{
		"latest":        {died("latest", "expired"), died("earlier", "rejected")},
		"orders":        {died("orders.retry.2-15s-classic", "expired"), died("orders.retry.1-5s", "expired"), died("orders", "rejected")},
		"my.retry.1-go": {died("my.retry.1-go", "rejected"), died("earlier", "rejected")},
	} {
		message := &amqp.Delivery{RoutingKey: "failed", Headers: amqp.Table{"x-death": deaths, "x-last-death-queue": "q", "x-first-death-reason": "r", "own": 1}}
		g := NewWithT(t)
		g.Expect(ReplayToOrigin("fallback").Parcel(message, "")).To(Equal(
			Parcel{topology.ToQueue(want), "key in " + want, amqp.Publishing{Headers: amqp.Table{"own": 1}}}))
		g.Expect(message.Headers).To(HaveLen(4), "the source must stay as it is, since it may be republished")
	}

	g := NewWithT(t)
	g.Expect(ReplayToOrigin("fallback").Parcel(&amqp.Delivery{}, "")).To(HaveField("To", topology.ToQueue("fallback")))
	// The client would cut such a name short, and so reach another queue.
	_, err := ReplayToOrigin("").Parcel(&amqp.Delivery{Headers: amqp.Table{HeaderArchivedFrom: strings.Repeat("q", 260)}}, "")
	g.Expect(err).To(MatchError(ContainSubstring("no origin")))
}

func TestRestoringUndoesArchiving(t *testing.T) {
	g := NewWithT(t)
	parked := &amqp.Delivery{RoutingKey: "key", Expiration: "5000", Headers: amqp.Table{"x-death": []any{died("orders", "rejected")}}}
	archived, err := Archive("orders.parked", "archive", time.Hour).Parcel(parked, "")
	g.Expect(archived.Expiration, err).To(Equal("3600000"))
	g.Expect(Archive("orders.parked", "archive", 0).Parcel(parked, "")).To(HaveField("Publishing.Expiration", ""))

	stored := &amqp.Delivery{RoutingKey: archived.RoutingKey, Expiration: archived.Expiration, Headers: archived.Headers}
	g.Expect(ReplayToOrigin("").Parcel(stored, "")).To(Equal(Parcel{topology.ToQueue("orders.parked"), "key", Copy(parked, "")}))
}

func TestRecordNamesFitAndDiffer(t *testing.T) {
	g := NewWithT(t)
	long := RecordKey{Namespace: strings.Repeat("n", 63), Name: strings.Repeat("j", 253)}
	g.Expect(len(long.exchange(suffixStarted))).To(BeNumerically("<=", topology.MaxNameBytes))
	g.Expect(RecordKey{Namespace: "a", Name: "b.c"}.exchange(suffixEnded)).NotTo(Equal(RecordKey{Namespace: "a.b", Name: "c"}.exchange(suffixEnded)))
}
