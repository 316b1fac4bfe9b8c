package broker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// Queue reads one queue and where its settings come from. The queue is nil if there is none.
// It goes by the list: asked for a single queue without statistics, RabbitMQ 3 leaves its policy out.
func (c *Client) Queue(ctx context.Context, vhost, name string) (*topology.Queue, topology.Sources, error) {
	for deadline := time.Now().Add(dialTimeout); ; {
		snapshot, err := c.Snapshot(ctx, vhost, Reading{})
		if err != nil || snapshot.Queues[name] == nil {
			return nil, topology.Sources{}, err
		}
		// The lists are not read at one instant, and a policy that they miss must not pass for none.
		queue := snapshot.Queues[name]
		if queue.Policy == "" || slices.ContainsFunc(snapshot.Policies, func(p topology.Policy) bool { return p.Name == queue.Policy }) {
			return queue, snapshot.Sources(queue), nil
		}
		if time.Sleep(50 * time.Millisecond); time.Now().After(deadline) {
			return nil, topology.Sources{}, fail(v1alpha1.ReasonBrokerUnreachable, "the management API does not list policy %q of queue %q", queue.Policy, name)
		}
	}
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
