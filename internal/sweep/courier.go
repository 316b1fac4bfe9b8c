package sweep

import (
	"cmp"
	"context"
	"hash/maphash"
	"math"
	"strings"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/topology"
)

// maxUnconfirmed is more than a walk ever has in flight: two chunks, with two copies of each message.
const maxUnconfirmed = 4*maxChunk + 1

// courier publishes parcels on a connection of its own, so that a broker that
// blocks publishers still takes acknowledgements and gives messages back.
type courier struct {
	queue *Queue
	job   *Job
	// quorum is the type for an archive that must be declared.
	quorum bool

	connection atomic.Pointer[broker.Connection]
	// Matches and survivors each have a lane, so that a refusal which closes one leaves the other open.
	matches, survivors lane
	doors              map[topology.Destination]*door
	// via lists the exchanges to delete at the end.
	via []string
}

// lane is a channel in confirm mode.
type lane struct {
	*amqp.Channel
	returns chan amqp.Return
	closed  chan *amqp.Error
	refusal error
	// returned holds the fingerprints of the copies that reached no queue.
	returned map[uint64]bool
}

// door is the way to one destination.
type door struct {
	to       topology.Destination
	exchange string
	// A full queue may make room by dropping its oldest message, and confirms all the same. So its room is counted here.
	maxLength, maxBytes int64
	length, bytes       int64
}

// receipt stands for a copy on its way.
type receipt struct {
	lane        *lane
	to          topology.Destination
	confirm     *amqp.DeferredConfirmation
	fingerprint uint64
}

// viaPrefix starts the names of the exchanges that walks of this queue publish through.
func (q *Queue) viaPrefix() string { return "warren.via." + topology.Digest(q.name) + "." }

// Tidy deletes the exchanges that an interrupted walk of the queue has left.
func (q *Queue) Tidy(ctx context.Context) error {
	exchanges, err := q.vhost.Client.Exchanges(ctx, q.vhost.Name)
	for name := range exchanges {
		if err == nil && strings.HasPrefix(name, q.viaPrefix()) {
			err = q.deleteExchange(name)
		}
	}
	return err
}

func (q *Queue) deleteExchange(name string) error {
	return broker.Explain(q.call(func(channel *amqp.Channel) error { return channel.ExchangeDelete(name, false, false) }))
}

func (c *courier) open(ctx context.Context, l *lane) (err error) {
	if l.Channel != nil {
		return nil
	}
	if c.connection.Load() == nil {
		connection, err := c.queue.vhost.Client.Dial(ctx, c.queue.vhost.Name, "warren job sending from "+c.queue.name)
		if err != nil {
			return err
		}
		c.connection.Store(connection)
	}
	if l.Channel, err = c.connection.Load().Channel(); err != nil {
		return broker.Explain(err)
	}
	// The library drops a return that finds this buffer full.
	l.returns = l.NotifyReturn(make(chan amqp.Return, maxUnconfirmed))
	l.closed, l.returned = l.NotifyClose(make(chan *amqp.Error, 1)), map[uint64]bool{}
	return broker.Explain(l.Confirm(false))
}

// cut ends every call in progress. Any goroutine may call it.
func (c *courier) cut() {
	if connection := c.connection.Load(); connection != nil {
		connection.Cut()
	}
}

func (c *courier) close() {
	if connection := c.connection.Load(); connection != nil {
		connection.Close()
	}
	for _, name := range c.via {
		_ = c.queue.deleteExchange(name) // One that stays does no harm, and Tidy finds it.
	}
}

// doorTo checks a destination of matches when it is first used, and prepares the way there.
func (c *courier) doorTo(ctx context.Context, to topology.Destination) (*door, error) {
	if known := c.doors[to]; known != nil {
		return known, nil
	}
	sources, missing, err := c.queue.inspect(ctx, c.job, to)
	if err = cmp.Or(err, c.open(ctx, &c.matches)); err == nil && missing {
		if err = c.declare(ctx, to.Name); err == nil {
			sources, _, err = c.queue.inspect(ctx, c.job, to) // A policy may apply to it.
		}
	}
	if err != nil {
		return nil, err
	}
	d := &door{to: to, exchange: to.Name, maxLength: limitOf(sources, topology.KeyMaxLength), maxBytes: limitOf(sources, topology.KeyMaxLengthBytes)}
	if !to.IsExchange {
		d.exchange, err = c.bind(&c.matches, to.Name)
	}
	if err == nil && d.maxBytes != math.MaxInt64 {
		var usage topology.Usage
		usage, err = c.queue.vhost.Client.QueueUsage(ctx, c.queue.vhost.Name, to.Name, true)
		d.bytes = usage.Bytes
	}
	if err == nil && !to.IsExchange {
		err = c.recount(d)
	}
	if err != nil {
		return nil, err
	}
	c.doors[to] = d
	return d, nil
}

func limitOf(sources topology.Sources, key string) int64 {
	if limit, isSet := sources.InForce(key).Value.Int(); isSet {
		return limit
	}
	return math.MaxInt64
}

func (c *courier) declare(ctx context.Context, archive string) error {
	queueType := topology.Classic
	if c.quorum {
		queueType = topology.Quorum
	}
	_, err := c.matches.QueueDeclare(archive, true, false, false, false, amqp.Table{topology.ArgQueueType: queueType})
	if err == nil && c.quorum {
		return Pause(ctx, topology.RootingTime)
	}
	return refusedBy(topology.ToQueue(archive), err)
}

// bind makes a fanout exchange that leads to one queue. Through it a message keeps its routing key and reaches
// no other queue. It goes when that queue does, so no policy's alternate exchange can take a message in its stead.
func (c *courier) bind(l *lane, queue string) (string, error) {
	exchange := c.queue.viaPrefix() + topology.Digest(queue)
	c.via = append(c.via, exchange)
	err := l.ExchangeDeclare(exchange, topology.Fanout, true, true, false, false, nil)
	if err == nil {
		err = l.QueueBind(queue, "", exchange, false, nil)
	}
	return exchange, refusedBy(topology.ToQueue(queue), err)
}

// doorBack gives the way to the tail of the walked queue. What it takes was there before, so it needs no room.
func (c *courier) doorBack(ctx context.Context) (*door, error) {
	if err := c.open(ctx, &c.survivors); err != nil {
		return nil, err
	}
	exchange, err := c.bind(&c.survivors, c.queue.name)
	return &door{to: topology.ToQueue(c.queue.name), exchange: exchange}, err
}

func (d *door) hasRoom(size int) bool {
	return d.length < d.maxLength && int64(size) <= d.maxBytes-d.bytes
}

// recount reads how full a queue is. No copy may be on its way there.
func (c *courier) recount(d *door) error {
	counted, err := countOn(c.matches.Channel, d.to.Name)
	if d.length = int64(counted.Messages); d.length == 0 {
		d.bytes = 0
	}
	return refusedBy(d.to, err)
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint ties a return to its copy, since a return carries no number. Copies that share one all count as returned.
func fingerprint(exchange, routingKey, id string, body []byte) uint64 {
	return maphash.Comparable(fingerprintSeed, [3]string{exchange, routingKey, id}) ^ maphash.Bytes(fingerprintSeed, body)
}

func (l *lane) send(d *door, parcel *Parcel) (*receipt, error) {
	confirm, err := l.PublishWithDeferredConfirm(d.exchange, parcel.RoutingKey, true, false, parcel.Publishing)
	if err != nil {
		return nil, l.failure(d.to, err)
	}
	d.length, d.bytes = d.length+1, d.bytes+int64(len(parcel.Body))
	return &receipt{l, d.to, confirm, fingerprint(d.exchange, parcel.RoutingKey, parcel.MessageId, parcel.Body)}, nil
}

// wait returns nil once the broker has confirmed the copy as routed.
func (r *receipt) wait() error {
	l := r.lane
	confirmed := r.confirm.Wait()
	// A return comes before its confirm.
	for len(l.returns) > 0 {
		back := <-l.returns
		l.returned[fingerprint(back.Exchange, back.RoutingKey, back.MessageId, back.Body)] = true
	}
	switch {
	case l.returned[r.fingerprint]:
		return Fail(v1alpha1.ReasonDestinationNotFound, "a message for %s reached no queue", describe(r.to))
	case confirmed:
		return nil
	case l.IsClosed():
		return l.failure(r.to, amqp.ErrClosed)
	default:
		return Fail(v1alpha1.ReasonDestinationRefused, "%s refused a message, as a full queue does", describe(r.to))
	}
}

// failure prefers the broker's words for closing the lane to err, which only says that it is closed.
func (l *lane) failure(to topology.Destination, err error) error {
	if l.refusal == nil && l.IsClosed() {
		if refusal := <-l.closed; refusal != nil {
			l.refusal = refusal
		}
	}
	return refusedBy(to, cmp.Or(l.refusal, err))
}

func refusedBy(to topology.Destination, err error) error {
	switch explained := broker.Explain(err); {
	case err == nil:
		return nil
	case hasCode(err, amqp.NotFound):
		return Fail(v1alpha1.ReasonDestinationNotFound, "%s does not exist", describe(to))
	case broker.ReasonOf(explained) == v1alpha1.ReasonBrokerRefused:
		return Fail(v1alpha1.ReasonDestinationRefused, "cannot send to %s: %v", describe(to), explained)
	default:
		return explained
	}
}
