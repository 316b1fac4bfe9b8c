package broker

import (
	"context"
	"encoding/json"

	"github.com/warren-operator/warren/internal/topology"
)

// figure is a number that RabbitMQ may leave out, or replace with "" or null.
type figure struct {
	value int64
	known bool
}

func (f *figure) UnmarshalJSON(data []byte) error {
	f.known = string(data) != "null" && json.Unmarshal(data, &f.value) == nil
	return nil
}

type usageReply struct {
	Name      string `json:"name"`
	Messages  figure `json:"messages"`
	Ready     figure `json:"messages_ready"`
	Unacked   figure `json:"messages_unacknowledged"`
	Bytes     figure `json:"message_bytes"`
	Consumers figure `json:"consumers"`
	// Traffic is absent until the queue has had any.
	Traffic topology.Table `json:"message_stats"`
}

func (r *usageReply) total(keys ...string) (sum int64) {
	for _, key := range keys {
		count, _ := r.Traffic[key].Int()
		sum += count
	}
	return sum
}

// usage reads the counts, which are current on classic queues, and the
// statistics, which lag. Where both tell a queue's depth, the larger is believed.
func (c *Client) usage(ctx context.Context, vhost string, withStatistics bool) (map[string]topology.Usage, error) {
	const counts = "columns=name,messages,messages_ready,messages_unacknowledged"
	var replies []usageReply
	if err := c.get(ctx, apiPath("queues", vhost)+"?disable_stats=true&enable_queue_totals=true&"+counts, &replies); err != nil {
		return nil, err
	}
	usage := make(map[string]topology.Usage, len(replies))
	for _, reply := range replies {
		if reply.Messages.known {
			usage[reply.Name] = topology.Usage{Messages: reply.Messages.value, Ready: reply.Ready.value, Unacked: reply.Unacked.value}
		}
	}
	if !withStatistics {
		return usage, nil
	}

	const statistics = ",message_bytes,consumers,message_stats.publish,message_stats.deliver_get,message_stats.get_empty"
	var lagging []usageReply
	if err := c.get(ctx, apiPath("queues", vhost)+"?"+counts+statistics, &lagging); err != nil {
		return nil, err
	}
	for _, reply := range lagging {
		known, counted := usage[reply.Name]
		if !counted || !reply.Messages.known || !reply.Consumers.known {
			continue
		}
		if reply.Messages.value > known.Messages {
			known.Messages, known.Ready, known.Unacked = reply.Messages.value, reply.Ready.value, reply.Unacked.value
		}
		known.HasStatistics, known.Bytes, known.Consumers = true, reply.Bytes.value, reply.Consumers.value
		known.Published, known.Fetched = reply.total("publish"), reply.total("deliver_get", "get_empty")
		usage[reply.Name] = known
	}
	return usage, nil
}
