package broker

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// Queue reads one queue and where its settings come from, without listing the
// others and without counting as use. The queue is nil if there is none.
func (c *Client) Queue(ctx context.Context, vhost, name string) (*topology.Queue, topology.Sources, error) {
	var reply queueReply
	var snapshot topology.Snapshot
	// The queue comes first, so that the lists hold the policy that it names.
	err := c.get(ctx, apiPath("queues", vhost, name)+"?disable_stats=true", &reply)
	if err == nil {
		var group errgroup.Group
		for kind, list := range map[string]*[]topology.Policy{"policies": &snapshot.Policies, "operator-policies": &snapshot.OperatorPolicies} {
			group.Go(func() (err error) { *list, err = c.policies(ctx, kind, vhost); return err })
		}
		err = group.Wait()
	}
	if errors.Is(err, errNotFound) {
		return nil, topology.Sources{}, nil
	} else if err != nil {
		return nil, topology.Sources{}, err
	}
	queue := &topology.Queue{Name: name, Exclusive: reply.Exclusive, Policy: reply.Policy}
	queue.Type, queue.Durable, queue.AutoDelete = reply.Type, reply.Durable, reply.AutoDelete
	queue.Arguments = reply.Arguments.Without(topology.ArgQueueType)
	switch reply.State {
	case "down", "crashed", "stopped", "minority":
		queue.Down = true
	}
	snapshot.Queues = map[string]*topology.Queue{name: queue}
	return queue, snapshot.Sources(queue), nil
}

// ConfirmGone asks for queues by name, and fails if one exists: the list that lacked it was partial.
func (c *Client) ConfirmGone(ctx context.Context, vhost string, names []string) error {
	for _, name := range names {
		if name == "." || name == ".." {
			continue // No URL can name these.
		}
		err := c.get(ctx, apiPath("queues", vhost, name)+"?disable_stats=true", &queueReply{})
		if err == nil {
			return fail(v1alpha1.ReasonBrokerUnreachable, "the management API at %s leaves queue %q out of its list", c.endpoint, name)
		} else if !errors.Is(err, errNotFound) {
			return err
		}
	}
	return nil
}

// QueueUsage reads one queue's counts, and its statistics if asked. They are zero where the broker has none.
func (c *Client) QueueUsage(ctx context.Context, vhost, name string, withStatistics bool) (topology.Usage, error) {
	usage, err := c.usage(ctx, vhost, withStatistics)
	return usage[name], err
}

// Exchange reads one exchange. It is nil if there is none.
func (c *Client) Exchange(ctx context.Context, vhost, name string) (*topology.Exchange, error) {
	var reply exchangeReply
	err := c.get(ctx, apiPath("exchanges", vhost, name)+"?disable_stats=true", &reply)
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	return (*topology.Exchange)(&reply), err
}

// Exchanges lists a vhost's exchanges by name.
func (c *Client) Exchanges(ctx context.Context, vhost string) (map[string]topology.Exchange, error) {
	return c.exchanges(ctx, vhost)
}
