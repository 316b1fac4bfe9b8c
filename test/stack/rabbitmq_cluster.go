package stack

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
)

// Cluster is three RabbitMQ nodes behind one address.
type Cluster struct {
	Nodes [3]*RabbitMQ
	// Service leads each connection to the next node that is up, as a Kubernetes Service does.
	Service *RabbitMQ

	listeners []net.Listener
}

// FormCluster starts two more nodes and joins them to a broker. The caller closes the cluster before it stops that broker.
func FormCluster(ctx context.Context, first *RabbitMQ) (*Cluster, error) {
	c := &Cluster{Nodes: [3]*RabbitMQ{first}, Service: &RabbitMQ{Admin: first.Admin}}
	if err := c.form(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) form(ctx context.Context) error {
	first := c.Nodes[0]
	if first.node.server == nil {
		return errNotAProcess
	}
	// A node joins as it first boots. One that has run alone can come back from a restart with the metadata that it had then.
	for i := 1; i < len(c.Nodes); i++ {
		var err error
		if c.Nodes[i], err = startRabbitMQ(ctx, first); err != nil {
			return err
		}
	}
	return errors.Join(
		c.balance(&c.Service.Plain.AMQPPort, func(e Endpoint) int { return e.AMQPPort }),
		c.balance(&c.Service.Plain.ManagementPort, func(e Endpoint) int { return e.ManagementPort }),
	)
}

// Close stops the Service and the two nodes that FormCluster started.
func (c *Cluster) Close() error {
	var errs []error
	for _, listener := range c.listeners {
		errs = append(errs, listener.Close())
	}
	for _, joiner := range c.Nodes[1:] {
		if joiner != nil {
			errs = append(errs, joiner.Stop())
		}
	}
	return errors.Join(errs...)
}

// balance listens on a new port, and spreads its connections over one port of each node.
func (c *Cluster) balance(port *int, portOf func(Endpoint) int) error {
	if err := ReservePorts(port); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", Address(*port))
	if err != nil {
		return err
	}
	c.listeners = append(c.listeners, listener)
	var turn atomic.Int64
	serve := func(client net.Conn) {
		defer client.Close()
		next := int(turn.Add(1))
		for i := range c.Nodes {
			if server, err := net.Dial("tcp", Address(portOf(c.Nodes[(next+i)%len(c.Nodes)].Plain))); err == nil {
				go copyAndClose(server, client)
				copyAndClose(client, server)
				return
			}
		}
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(client)
		}
	}()
	return nil
}

func copyAndClose(to, from net.Conn) {
	_, _ = io.Copy(to, from) // However it ends, the other side must see the end.
	to.Close()
}
