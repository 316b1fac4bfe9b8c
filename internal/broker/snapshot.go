package broker

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warren-operator/warren/internal/topology"
)

// Reading says what a snapshot holds besides queues and policies.
type Reading struct {
	// Routing adds exchanges and bindings.
	Routing bool
	// Counts adds the number of messages in each queue.
	Counts bool
	// Statistics adds the counts, and consumers and traffic too.
	Statistics bool
}

type queueReply struct {
	Name       string         `json:"name"`
	Type       string         `json:"type"`
	Durable    bool           `json:"durable"`
	AutoDelete bool           `json:"auto_delete"`
	Exclusive  bool           `json:"exclusive"`
	Arguments  topology.Table `json:"arguments"`
	Policy     string         `json:"policy"`
	State      string         `json:"state"`
	Members    []string       `json:"members"`
	Online     []string       `json:"online"`
}

type policyBody struct {
	Name       string         `json:"name,omitempty"`
	Pattern    string         `json:"pattern"`
	ApplyTo    string         `json:"apply-to"`
	Priority   float64        `json:"priority"`
	Definition topology.Table `json:"definition"`
}

type exchangeReply struct {
	Name       string         `json:"name"`
	Type       string         `json:"type"`
	AutoDelete bool           `json:"auto_delete"`
	Internal   bool           `json:"internal"`
	Arguments  topology.Table `json:"arguments"`
}

type bindingReply struct {
	Source          string         `json:"source"`
	Destination     string         `json:"destination"`
	DestinationType string         `json:"destination_type"`
	RoutingKey      string         `json:"routing_key"`
	Arguments       topology.Table `json:"arguments"`
	PropertiesKey   string         `json:"properties_key"`
}

// Snapshot reads a vhost in a fixed number of requests. It only lists, which,
// unlike a passive declare, does not count as use of a queue.
func (c *Client) Snapshot(ctx context.Context, vhost string, reading Reading) (*topology.Snapshot, error) {
	snapshot := &topology.Snapshot{At: time.Now()}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { snapshot.Queues, err = c.queues(ctx, vhost); return err })
	group.Go(func() (err error) { snapshot.Policies, err = c.policies(ctx, "policies", vhost); return err })
	group.Go(func() (err error) {
		snapshot.OperatorPolicies, err = c.policies(ctx, "operator-policies", vhost)
		return err
	})
	if reading.Routing {
		group.Go(func() (err error) { snapshot.Exchanges, err = c.Exchanges(ctx, vhost); return err })
		group.Go(func() (err error) { snapshot.Bindings, err = c.bindings(ctx, vhost); return err })
	}
	if reading.Counts || reading.Statistics {
		group.Go(func() (err error) { snapshot.Usage, err = c.usage(ctx, vhost, reading.Statistics); return err })
	}
	if err := group.Wait(); errors.Is(err, errNotFound) {
		return nil, vhostNotFound(vhost, c.endpoint.username)
	} else if err != nil {
		return nil, err
	}
	snapshot.ReadAt = time.Now()
	return snapshot, nil
}

func (c *Client) queues(ctx context.Context, vhost string) (map[string]*topology.Queue, error) {
	// With statistics on, the policy in this list lags.
	const query = "?disable_stats=true&columns=name,type,durable,auto_delete,exclusive,arguments,policy,state,members,online"
	var replies []queueReply
	if err := c.get(ctx, apiPath("queues", vhost)+query, &replies); err != nil {
		return nil, err
	}
	queues := make(map[string]*topology.Queue, len(replies))
	for _, reply := range replies {
		delete(reply.Arguments, topology.ArgQueueType)
		queues[reply.Name] = &topology.Queue{
			Name: reply.Name, Exclusive: reply.Exclusive, Policy: reply.Policy, Degraded: len(reply.Online) < len(reply.Members),
			Down: reply.State == "down" || reply.State == "crashed" || reply.State == "stopped" || reply.State == "minority",
			Declaration: topology.Declaration{
				Type: reply.Type, Durable: reply.Durable, AutoDelete: reply.AutoDelete, Arguments: reply.Arguments,
			},
		}
	}
	return queues, nil
}

func (c *Client) policies(ctx context.Context, kind, vhost string) ([]topology.Policy, error) {
	var replies []policyBody
	err := c.get(ctx, apiPath(kind, vhost), &replies)
	policies := make([]topology.Policy, len(replies))
	for i, reply := range replies {
		policies[i] = topology.Policy(reply)
	}
	return policies, err
}

// Exchanges lists a vhost's exchanges by name.
func (c *Client) Exchanges(ctx context.Context, vhost string) (map[string]topology.Exchange, error) {
	var replies []exchangeReply
	err := c.get(ctx, apiPath("exchanges", vhost)+"?disable_stats=true&columns=name,type,auto_delete,internal,arguments", &replies)
	exchanges := make(map[string]topology.Exchange, len(replies))
	for _, reply := range replies {
		exchanges[reply.Name] = topology.Exchange(reply)
	}
	return exchanges, err
}

func (c *Client) bindings(ctx context.Context, vhost string) ([]topology.Binding, error) {
	var replies []bindingReply
	err := c.get(ctx, apiPath("bindings", vhost), &replies)
	var bindings []topology.Binding
	for _, reply := range replies {
		if reply.Source != "" {
			bindings = append(bindings, topology.Binding{
				Source:      reply.Source,
				Destination: topology.Destination{Name: reply.Destination, IsExchange: reply.DestinationType == "exchange"},
				RoutingKey:  reply.RoutingKey, Arguments: reply.Arguments, Handle: reply.PropertiesKey,
			})
		}
	}
	return bindings, err
}
