package broker

import (
	"context"
	"net"
	"reflect"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// readAhead is how many bytes an Intake reads beyond what its user has dealt with.
const readAhead = 16 << 20

// Intake is a Connection that stops reading while its user is behind. The
// library alone would buffer a whole prefetch of messages, whatever their size.
type Intake struct {
	*Connection
	valve *valve
}

// DialIntake is Dial for a connection that takes many messages of unknown size.
func (c *Client) DialIntake(ctx context.Context, vhost, name string) (*Intake, error) {
	v := &valve{}
	connection, err := c.dial(ctx, vhost, name, func(socket net.Conn) net.Conn { v.Conn = socket; return v })
	if err != nil {
		return nil, err
	}
	return &Intake{connection, v}, nil
}

// Busy says that the user has taken a message of some size, and takes no other until it calls Hungry.
// No call that waits for the broker's reply may be made in between.
func (i *Intake) Busy(size int) {
	i.valve.ahead.Add(-int64(size))
	i.valve.busy.Store(true)
}

// Hungry says that the user waits for a message or a reply.
func (i *Intake) Hungry() { i.valve.busy.Store(false) }

// CaughtUp says that no message is on its way.
func (i *Intake) CaughtUp() {
	i.valve.ahead.Store(0)
	i.Hungry()
}

// ForgetLastMessage frees the message that a channel received last. The library keeps that until the next
// one comes, which for a channel that only holds is never, and it has no call to let go. So this clears its
// private fields. The broker must have answered the cancel of the channel's consumer.
func ForgetLastMessage(channel *amqp.Channel) {
	for _, name := range []string{"message", "header", "body"} {
		field := reflect.ValueOf(channel).Elem().FieldByName(name)
		reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().SetZero()
	}
}

// valve is a socket whose reads wait while too much has been read ahead.
type valve struct {
	net.Conn
	ahead        atomic.Int64
	busy, closed atomic.Bool
}

func (v *valve) Read(buffer []byte) (int, error) {
	for v.ahead.Load() > readAhead && v.busy.Load() && !v.closed.Load() {
		time.Sleep(time.Millisecond)
	}
	count, err := v.Conn.Read(buffer)
	v.ahead.Add(int64(count))
	return count, err
}

func (v *valve) Close() error {
	v.closed.Store(true)
	return v.Conn.Close()
}
