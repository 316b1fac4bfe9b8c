package broker

import (
	"context"
	"errors"
	"net"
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
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket := &valve{}
	stop := func() bool { return false }
	config := amqp.Config{Vhost: vhost, Heartbeat: heartbeat, Properties: amqp.NewConnectionProperties()}
	config.Properties.SetClientConnectionName(name)
	config.SASL = []amqp.Authentication{&amqp.PlainAuth{Username: c.endpoint.username, Password: c.endpoint.password}}
	config.TLSClientConfig = c.endpoint.tls.Clone()
	config.Dial = func(network, _ string) (_ net.Conn, err error) {
		if socket.Conn, err = (&net.Dialer{}).DialContext(ctx, network, c.endpoint.amqp.Host); err == nil {
			stop = context.AfterFunc(ctx, func() { _ = socket.Close() })
		}
		return socket, err
	}
	connection, err := amqp.DialConfig(c.endpoint.amqp.String(), config)
	if errors.Is(err, amqp.ErrVhost) {
		return nil, vhostNotFound(vhost, c.endpoint.username)
	} else if err != nil {
		return nil, unreachable("AMQP at "+c.endpoint.amqp.String(), err)
	}
	stop() // After a failure, the end of ctx closes the socket.
	return &Intake{&Connection{connection, socket}, socket.opened()}, nil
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
func (i *Intake) CaughtUp() { i.valve.opened() }

// valve is a socket whose reads wait while too much has been read ahead.
type valve struct {
	net.Conn
	ahead        atomic.Int64
	busy, closed atomic.Bool
}

func (v *valve) opened() *valve {
	v.ahead.Store(0)
	v.busy.Store(false)
	return v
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
