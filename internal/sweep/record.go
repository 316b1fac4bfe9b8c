package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/topology"
)

// A record is an internal exchange with the facts in its arguments. That costs no policy write and no
// process, no policy can expire it, and an export of definitions holds it. Arguments cannot be
// changed, so the start and the end of a job are two exchanges.
const (
	recordVersion   = 1
	argumentVersion = "x-warren-record-version"
	argumentRecord  = "x-warren-record"
	suffixStarted   = ".started"
	suffixEnded     = ".ended"
)

// Record is what a job leaves in the vhost, so that it runs once whatever becomes of its object.
type Record struct {
	// UID is that of the object which ran.
	UID     string    `json:"uid"`
	Started time.Time `json:"started"`
	// Ended is zero, and what follows is empty, until the job has ended.
	Ended    time.Time `json:"ended,omitzero"`
	Complete bool      `json:"complete,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Message  string    `json:"message,omitempty"`
	Tally    Tally     `json:"tally,omitzero"`
}

// RecordKey names the record of one job.
type RecordKey struct {
	Namespace, Name string
	// Work lists what else makes two jobs the same.
	Work []string
}

func (k RecordKey) exchange(suffix string) string {
	digest := topology.Digest(append([]string{k.Namespace, k.Name}, k.Work...)...)
	return topology.Derive("warren.job."+k.Namespace+"."+k.Name, "."+digest+suffix)
}

// ReadRecord gives a job's record, or nil if it has none.
func (q *Queue) ReadRecord(ctx context.Context, key RecordKey) (*Record, error) {
	for _, suffix := range []string{suffixEnded, suffixStarted} {
		name := key.exchange(suffix)
		// The management API also says "not found" of what the user may not see, and that must not run a job again.
		err := q.call(func(channel *amqp.Channel) error {
			return channel.ExchangeDeclarePassive(name, topology.Fanout, true, false, true, false, nil)
		})
		if hasCode(err, amqp.NotFound) {
			continue
		} else if err != nil {
			return nil, broker.Explain(err)
		}
		exchange, err := q.vhost.Client.Exchange(ctx, q.vhost.Name, name)
		if err != nil || exchange == nil {
			return nil, cmp.Or(err, Fail(v1alpha1.ReasonBrokerUnreachable, "the management API does not show exchange %q", name))
		}
		var record Record
		if exchange.Arguments[argumentVersion] != topology.Int(recordVersion) ||
			json.Unmarshal([]byte(exchange.Arguments[argumentRecord].Text()), &record) != nil {
			return nil, Fail(v1alpha1.ReasonAlreadyRan, "exchange %q records an earlier run in a form that this version of Warren cannot read", name)
		}
		return &record, nil
	}
	return nil, nil
}

// WriteRecord stores the start of a job, or its end in place of that.
func (q *Queue) WriteRecord(ctx context.Context, key RecordKey, record Record) error {
	if q.intake.IsClosed() { // Held would wait for a reply, which can lie behind messages that the walk has yet to take.
		return broker.Explain(amqp.ErrClosed)
	}
	text, _ := json.Marshal(record) // Its fields always encode.
	declare := &topology.Step{Action: topology.DeclareExchange, Exchange: topology.Exchange{
		Name: key.exchange(suffixStarted), Type: topology.Fanout, Internal: true,
		Arguments: topology.Table{argumentVersion: topology.Int(recordVersion), argumentRecord: topology.Text(string(text))},
	}}
	if record.Ended.IsZero() {
		return q.vhost.apply(ctx, declare)
	}
	declare.Exchange.Name = key.exchange(suffixEnded)
	return q.vhost.apply(ctx, declare, key.deletion(suffixStarted))
}

// DeleteRecord removes a job's record, if it has one. It needs no lock.
func (v Vhost) DeleteRecord(ctx context.Context, key RecordKey) error {
	return v.apply(ctx, key.deletion(suffixStarted), key.deletion(suffixEnded))
}

func (k RecordKey) deletion(suffix string) *topology.Step {
	return &topology.Step{Action: topology.DeleteExchange, Exchange: topology.Exchange{Name: k.exchange(suffix)}}
}

// apply carries out steps in order, up to the first that fails.
func (v Vhost) apply(ctx context.Context, steps ...*topology.Step) error {
	writer := v.Client.Writer(v.Name)
	defer writer.Close()
	for i := range steps {
		if err := writer.Apply(ctx, steps[i:i+1])[0]; err != nil {
			return err
		}
	}
	return nil
}
