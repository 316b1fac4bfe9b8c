package controllers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// maxArgumentsBytes keeps a declaration well inside one AMQP frame.
const maxArgumentsBytes = 16 << 10

// queueClaim turns an ExpiringQueue into what it asks of the broker.
func (c *core) queueClaim(ctx context.Context, obj *v1alpha1.ExpiringQueue, at location) (topology.QueueClaim, error) {
	spec := &obj.Spec
	claim := topology.QueueClaim{
		Name: obj.QueueName(), Type: string(spec.Type),
		Durable: spec.Durable, AutoDelete: spec.AutoDelete, SingleActiveConsumer: spec.SingleActiveConsumer,
		Settings: topology.Table{}, ByPolicy: spec.ApplyAs == v1alpha1.ApplyAsPolicy,
		Migrate:  spec.UpdateStrategy == v1alpha1.UpdateMigrate,
		OnDelete: spec.DeletionPolicy, Trigger: triggerOf(obj), Stored: readQueueRecord(&obj.Status),
	}
	invalid := cmp.Or(
		addSettings(&claim, spec), addDeadLetter(&claim, spec.DeadLetter),
		addBindings(&claim, spec.Bindings), addArguments(&claim, spec),
	)
	if spec.ExpireWhen == v1alpha1.ExpireWhenUnusedAndEmpty {
		milliseconds, _ := claim.Settings[topology.KeyExpires].Int()
		claim.ExpiresWhenIdle = time.Duration(milliseconds) * time.Millisecond
		delete(claim.Settings, topology.KeyExpires)
	}
	denied, err := splitDenial(c.checkQueueClaim(ctx, at, obj.Namespace, &claim))
	claim.Claim = claimOf(kindExpiringQueue, obj, spec.Suspend, denied, invalid)
	return claim, err
}

func addSettings(claim *topology.QueueClaim, spec *v1alpha1.ExpiringQueueSpec) error {
	if spec.MaxLength != nil {
		claim.Settings[topology.KeyMaxLength] = topology.Int(*spec.MaxLength)
	}
	if spec.MaxLengthBytes != nil {
		size := *spec.MaxLengthBytes // The object belongs to the cache.
		claim.Settings[topology.KeyMaxLengthBytes] = topology.Int(size.Value())
	}
	if spec.DeliveryLimit != nil {
		claim.Settings[topology.KeyDeliveryLimit] = topology.Int(int64(*spec.DeliveryLimit))
	}
	if spec.Overflow != "" {
		claim.Settings[topology.KeyOverflow] = topology.Text(string(spec.Overflow))
	}
	return cmp.Or(
		addDuration(claim.Settings, topology.KeyMessageTTL, spec.MessageTTL),
		addDuration(claim.Settings, topology.KeyExpires, spec.Expires),
	)
}

func addDuration(settings topology.Table, key string, value v1alpha1.Duration) error {
	if value == "" {
		return nil
	}
	duration, err := value.Parse()
	if err != nil {
		return fmt.Errorf("%s: %w", settingNames[key], err)
	}
	settings[key] = topology.Int(duration.Milliseconds())
	return nil
}

func addDeadLetter(claim *topology.QueueClaim, spec *v1alpha1.DeadLetter) error {
	if spec == nil {
		return nil
	}
	path := &topology.DeadLetter{Exchange: topology.Derive(claim.Name, ".dlx"), ExchangeType: topology.Fanout, Queue: string(spec.QueueName)}
	if spec.Exchange != nil {
		path.Exchange = string(*spec.Exchange)
	}
	key := spec.RoutingKey
	if key == nil && path.Exchange == "" {
		key = new(v1alpha1.RoutingKey(path.Queue))
	}
	if key != nil {
		path.ExchangeType = topology.Direct
		claim.Settings[topology.KeyDeadLetterRoutingKey] = topology.Text(string(*key))
	}
	path.ExchangeType = cmp.Or(string(spec.ExchangeType), path.ExchangeType)
	claim.Settings[topology.KeyDeadLetterExchange] = topology.Text(path.Exchange)
	claim.DeadLetter = path
	if path.Queue == claim.Name || path.Exchange == "" && string(*key) == claim.Name {
		return errors.New("deadLetter leads back to the queue itself, where RabbitMQ drops expired messages: name another queue")
	}
	return nil
}

func addBindings(claim *topology.QueueClaim, bindings []v1alpha1.Binding) error {
	for i, binding := range bindings {
		arguments, err := readArguments(binding.Arguments)
		if err != nil {
			return fmt.Errorf("bindings[%d].arguments: %w", i, err)
		}
		claim.Bindings = append(claim.Bindings, topology.WantedBinding{
			ExchangeType: string(binding.ExchangeType),
			Binding: topology.Binding{
				Source: string(binding.Exchange), Destination: topology.ToQueue(claim.Name),
				RoutingKey: string(binding.RoutingKey), Arguments: arguments,
			},
		})
	}
	return nil
}

// addArguments adds the raw arguments. It comes last, to find those that a field sets too.
func addArguments(claim *topology.QueueClaim, spec *v1alpha1.ExpiringQueueSpec) error {
	arguments, err := readArguments(spec.Arguments)
	if err != nil {
		return fmt.Errorf("arguments: %w", err)
	}
	twice := func(argument, field string) error {
		return fmt.Errorf("arguments has %s, which %s sets too: keep one of the two", argument, field)
	}
	for _, key := range slices.Sorted(maps.Keys(claim.Settings)) {
		if arguments[topology.Argument(key)] != "" {
			return twice(topology.Argument(key), settingNames[key])
		}
	}
	if arguments[topology.ArgSingleActiveConsumer] != "" && spec.SingleActiveConsumer != nil {
		return twice(topology.ArgSingleActiveConsumer, "singleActiveConsumer")
	}
	if queueType := arguments[topology.ArgQueueType].Text(); queueType != "" {
		if claim.Type != "" && claim.Type != queueType {
			return twice(topology.ArgQueueType, "type")
		}
		if queueType != topology.Classic && queueType != topology.Quorum {
			return fmt.Errorf("arguments has x-queue-type %q, and Warren manages classic and quorum queues", queueType)
		}
		claim.Type = queueType
		delete(arguments, topology.ArgQueueType)
	}
	if spec.MaxPriority != nil {
		if arguments[topology.ArgMaxPriority] != "" {
			return twice(topology.ArgMaxPriority, "maxPriority")
		}
		arguments = arguments.With(topology.Table{topology.ArgMaxPriority: topology.Int(int64(*spec.MaxPriority))})
	}
	claim.Arguments = arguments
	return nil
}

// readArguments reads a table that a user wrote, and refuses what AMQP or the management API cannot carry faithfully.
func readArguments(raw *runtime.RawExtension) (topology.Table, error) {
	if raw != nil && len(raw.Raw) > maxArgumentsBytes {
		return nil, fmt.Errorf("at most %d KiB are allowed", maxArgumentsBytes>>10)
	}
	table := readTable(raw)
	for _, name := range slices.Sorted(maps.Keys(table)) {
		switch {
		case len(name) > topology.MaxNameBytes:
			return nil, fmt.Errorf("a name may have at most %d bytes", topology.MaxNameBytes)
		case strings.HasPrefix(name, "x-warren-"):
			return nil, fmt.Errorf("%q is reserved for the marks that Warren sets: remove it", name)
		case table[name] == "null":
			return nil, fmt.Errorf("%q has no value: give it one or remove it", name)
		}
	}
	return table, nil
}

func readTable(raw *runtime.RawExtension) topology.Table {
	var table topology.Table
	if raw != nil {
		_ = json.Unmarshal(raw.Raw, &table) // The schema admits objects alone.
	}
	return table
}
