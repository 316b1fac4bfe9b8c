package broker

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

const (
	heartbeat    = 10 * time.Second
	closeTimeout = 2 * time.Second
)

// Connection is an AMQP connection that can be cut at any moment. It never
// recovers by itself, which could redeclare an expired queue or acknowledge with a stale tag.
type Connection struct {
	*amqp.Connection
	socket net.Conn
}

// Dial opens an AMQP connection to a vhost. name shows in RabbitMQ's list of connections.
// ctx bounds the dialling alone.
func (c *Client) Dial(ctx context.Context, vhost, name string) (*Connection, error) {
	return c.dial(ctx, vhost, name, func(socket net.Conn) net.Conn { return socket })
}

// dial speaks AMQP through whatever wrap makes of the socket.
func (c *Client) dial(ctx context.Context, vhost, name string, wrap func(net.Conn) net.Conn) (*Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	what := "AMQP at " + c.endpoint.amqp.String()
	socket, err := (&net.Dialer{}).DialContext(ctx, "tcp", c.endpoint.amqp.Host)
	if err != nil {
		return nil, unreachable(what, err)
	}
	socket = wrap(socket)
	// The library's calls take no context, so closing the socket is the way to end one.
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	defer stop()

	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName(name)
	connection, err := amqp.DialConfig(c.endpoint.amqp.String(), amqp.Config{
		SASL:  []amqp.Authentication{&amqp.PlainAuth{Username: c.endpoint.username, Password: c.endpoint.password}},
		Vhost: vhost, Heartbeat: heartbeat, Properties: properties, TLSClientConfig: c.endpoint.tls.Clone(),
		Dial: func(string, string) (net.Conn, error) { return socket, nil },
	})
	if err == nil {
		return &Connection{connection, socket}, nil
	}
	_ = socket.Close()
	switch {
	case ctx.Err() != nil:
		return nil, unreachable(what, ctx.Err())
	case errors.Is(err, amqp.ErrCredentials):
		return nil, fail(v1alpha1.ReasonAuthenticationFailed, "%s refuses the password of user %q", what, c.endpoint.username)
	case errors.Is(err, amqp.ErrVhost):
		return nil, vhostNotFound(vhost, c.endpoint.username)
	}
	if _, isProtocol := errors.AsType[*amqp.Error](err); isProtocol {
		err = errors.New("the connection was closed while it opened")
	}
	return nil, unreachable(what, err)
}

// Cut closes the socket, which ends every call in progress. The broker requeues what the connection held.
func (c *Connection) Cut() { _ = c.socket.Close() }

// Close says goodbye to the broker, but does not wait long for one that is silent or blocks publishers.
func (c *Connection) Close() {
	timer := time.AfterFunc(closeTimeout, c.Cut)
	defer timer.Stop()
	_ = c.Connection.Close()
	c.Cut()
}

// Explain turns an error of an AMQP call into an Error.
func Explain(err error) error {
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Server && refusal.Code != amqp.ConnectionForced {
		return fail(v1alpha1.ReasonBrokerRefused, "%s", printable(refusal.Reason))
	}
	if _, explained := errors.AsType[*Error](err); explained || err == nil {
		return err
	}
	return fail(v1alpha1.ReasonBrokerUnreachable, "the AMQP connection was lost")
}

// AMQPTable converts arguments. Integers go as 64 bits: 25 days in milliseconds overflow 32.
func AMQPTable(table topology.Table) amqp.Table {
	converted := make(amqp.Table, len(table))
	for key, value := range table {
		decoder := json.NewDecoder(strings.NewReader(string(value)))
		decoder.UseNumber()
		var decoded any
		_ = decoder.Decode(&decoded) // A Value is valid JSON.
		converted[key] = amqpValue(decoded)
	}
	return converted
}

func amqpValue(decoded any) any {
	switch value := decoded.(type) {
	case json.Number:
		if integer, err := value.Int64(); err == nil {
			return integer
		}
		fraction, _ := value.Float64()
		return fraction
	case []any:
		for i := range value {
			value[i] = amqpValue(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = amqpValue(value[key])
		}
		return amqp.Table(value)
	}
	return decoded
}
