package adopt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// What an ExpiringQueue can hold.
const (
	maxBindings       = 256
	maxArguments      = 64
	maxArgumentsBytes = 16 << 10
	maxDuration       = 2999 * 24 * time.Hour
)

var sizePattern = regexp.MustCompile(`^([0-9]{1,18}|[0-9]{1,6}([KMGT]i|[kMGT]))$`)

// description is a spec in the making. Warren leaves alone what a spec omits, so leaving out is always safe.
type description struct {
	spec    v1alpha1.ExpiringQueueSpec
	notes   []string
	sources topology.Sources
	// rest holds the arguments that no field has taken.
	rest topology.Table
}

func describe(snapshot *topology.Snapshot, queue *topology.Queue, sources topology.Sources, bindings []topology.Binding) *description {
	d := &description{sources: sources, rest: queue.Arguments.With(nil)}
	d.spec.Type = v1alpha1.QueueType(queue.Type)
	if !queue.Durable {
		d.spec.Durable = new(false)
	}
	if queue.AutoDelete {
		d.spec.AutoDelete = new(true)
		d.note("it is auto-delete, and Warren will declare it again each time that it goes")
	}
	d.takeLimits()
	d.takeDeadLetter(snapshot, queue.Name)
	for _, name := range slices.Sorted(maps.Keys(d.rest)) {
		if _, exact := rawTable(topology.Table{name: d.rest[name]}); !exact {
			d.note("left out the argument %q, which a manifest cannot hold exactly", name)
			delete(d.rest, name)
		}
	}
	var exact bool
	if d.spec.Arguments, exact = rawTable(d.rest); !exact {
		d.note("left out %d arguments, which are more than a manifest can hold", len(d.rest))
	}
	d.addBindings(bindings)
	return d
}

func (d *description) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

// argument gives a setting's argument if that is in force. Where a policy beats it, a field would have Warren fight that policy.
func (d *description) argument(key string) topology.Value {
	if setting := d.sources.InForce(key); setting.Source == v1alpha1.SourceArgument {
		return setting.Value
	}
	return ""
}

func (d *description) took(key string) { delete(d.rest, topology.Argument(key)) }

func (d *description) takeDuration(key string) v1alpha1.Duration {
	ms, isInt := d.argument(key).Int()
	if !isInt || ms < 0 || ms > maxDuration.Milliseconds() {
		return ""
	}
	d.took(key)
	return v1alpha1.FormatDuration(time.Duration(ms) * time.Millisecond)
}

func (d *description) takeLimits() {
	spec, classic := &d.spec, d.spec.Type == v1alpha1.QueueTypeClassic
	spec.MessageTTL, spec.Expires = d.takeDuration(topology.KeyMessageTTL), d.takeDuration(topology.KeyExpires)
	if length, isInt := d.argument(topology.KeyMaxLength).Int(); isInt && length >= 0 {
		spec.MaxLength = &length
		d.took(topology.KeyMaxLength)
	}
	if bytes, isInt := d.argument(topology.KeyMaxLengthBytes).Int(); isInt {
		if size := resource.NewQuantity(bytes, resource.BinarySI); sizePattern.MatchString(size.String()) {
			spec.MaxLengthBytes = size
			d.took(topology.KeyMaxLengthBytes)
		}
	}
	overflow := v1alpha1.Overflow(d.argument(topology.KeyOverflow).Text())
	if overflow == v1alpha1.OverflowDropHead || overflow == v1alpha1.OverflowRejectPublish || overflow == v1alpha1.OverflowRejectPublishDLX && classic {
		spec.Overflow = overflow
		d.took(topology.KeyOverflow)
	}
	if priority, _ := d.rest[topology.ArgMaxPriority].Int(); classic && priority >= 1 && priority <= 255 {
		spec.MaxPriority = new(int32(priority))
		delete(d.rest, topology.ArgMaxPriority)
	}
	if d.rest[topology.ArgSingleActiveConsumer] == topology.True {
		spec.SingleActiveConsumer = new(true)
		delete(d.rest, topology.ArgSingleActiveConsumer)
	}
}

// takeDeadLetter uses the field only where the target exists, since Warren would declare a missing one or wait for it.
func (d *description) takeDeadLetter(snapshot *topology.Snapshot, queue string) {
	exchangeValue, keyValue := d.argument(topology.KeyDeadLetterExchange), d.argument(topology.KeyDeadLetterRoutingKey)
	exchange, key := exchangeValue.Text(), keyValue.Text()
	_, exists := snapshot.Exchanges[exchange]
	if exchange == "" {
		exists = key != queue && snapshot.Queues[key] != nil
	}
	if exchangeValue == "" || !exists || !isWritable(exchange) || !isWritable(key) {
		return
	}
	d.spec.DeadLetter = &v1alpha1.DeadLetter{Exchange: new(v1alpha1.Name(exchange))}
	d.took(topology.KeyDeadLetterExchange)
	if keyValue != "" {
		d.spec.DeadLetter.RoutingKey = new(v1alpha1.RoutingKey(key))
		d.took(topology.KeyDeadLetterRoutingKey)
	}
}

// addBindings gives no exchangeType, so that Warren never declares an exchange whose other properties it does not know.
func (d *description) addBindings(bindings []topology.Binding) {
	slices.SortFunc(bindings, func(a, b topology.Binding) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.RoutingKey, b.RoutingKey), cmp.Compare(a.Handle, b.Handle))
	})
	for _, binding := range bindings {
		switch arguments, exact := rawTable(binding.Arguments); {
		case strings.HasPrefix(binding.Source, topology.ReservedPrefix):
		case !exact || !isWritable(binding.Source) || !isWritable(binding.RoutingKey):
			d.note("left out a binding from %q with key %q, which a manifest cannot hold exactly", binding.Source, binding.RoutingKey)
		default:
			d.spec.Bindings = append(d.spec.Bindings, v1alpha1.Binding{
				Exchange: v1alpha1.Name(binding.Source), RoutingKey: v1alpha1.RoutingKey(binding.RoutingKey), Arguments: arguments,
			})
		}
	}
	if extra := len(d.spec.Bindings) - maxBindings; extra > 0 {
		d.spec.Bindings = d.spec.Bindings[:maxBindings]
		d.note("left out %d bindings, since a manifest holds %d", extra, maxBindings)
	}
}

// isWritable reports whether a manifest can hold a name. U+FFFD may stand for bytes that the broker could not show.
func isWritable(name string) bool {
	return len(name) <= topology.MaxNameBytes && !strings.ContainsFunc(name, func(r rune) bool {
		return unicode.IsControl(r) || r >= '\uFFFD' && r <= '\uFFFF' || r == '\u2028' || r == '\u2029'
	})
}

// rawTable gives arguments for a manifest, if they come through YAML and the API server as they are.
func rawTable(table topology.Table) (_ *runtime.RawExtension, exact bool) {
	if len(table) == 0 {
		return nil, true
	}
	raw, err := json.Marshal(table)
	if err != nil || len(table) > maxArguments || len(raw) > maxArgumentsBytes {
		return nil, false
	}
	var back topology.Table
	var decoded any
	written, err := yaml.JSONToYAML(raw)
	if err != nil || yaml.Unmarshal(written, &back) != nil || !maps.Equal(table, back) || json.Unmarshal(raw, &decoded) != nil || hasNull(decoded) {
		return nil, false
	}
	return &runtime.RawExtension{Raw: raw}, true
}

// hasNull finds what kubectl apply takes as an order to delete a key. The management API shows a void value as "undefined".
func hasNull(decoded any) bool {
	switch value := decoded.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), hasNull)
	case []any:
		return slices.ContainsFunc(value, hasNull)
	default:
		return value == nil || value == "undefined"
	}
}
