package controllers

import (
	"encoding/json"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// settingNames gives the spec's name for each of RabbitMQ's keys.
var settingNames = map[string]string{
	topology.KeyMessageTTL:           "messageTTL",
	topology.KeyExpires:              "expires",
	topology.KeyMaxLength:            "maxLength",
	topology.KeyMaxLengthBytes:       "maxLengthBytes",
	topology.KeyOverflow:             "overflow",
	topology.KeyDeliveryLimit:        "deliveryLimit",
	topology.KeyDeadLetterExchange:   "deadLetter.exchange",
	topology.KeyDeadLetterRoutingKey: "deadLetter.routingKey",
	topology.KeyDeadLetterStrategy:   "deadLetter.strategy",
	topology.ArgMaxPriority:          "maxPriority",
}

func readQueueRecord(status *v1alpha1.ExpiringQueueStatus) topology.QueueRecord {
	record := topology.QueueRecord{
		Created: status.Created, Policy: status.Policy,
		DeclaredAt: timeFromStatus(status.DeclaredAt), ExpiredAt: timeFromStatus(status.ExpiredAt),
		Bindings: bindingsFromStatus(status.Bindings), Unbound: bindingsFromStatus(status.Unbound),
		AppliedGeneration: status.AppliedGeneration,
		SeenGeneration:    status.SeenGeneration, SeenTrigger: status.LastHandledReconcileAt,
	}
	if status.Migration != nil {
		record.Migration = new(topology.MigrationRecord(*status.Migration))
	}
	if declared := status.Declared; declared != nil {
		record.Declared = &topology.Declaration{
			Type: declared.Type, Durable: declared.Durable, AutoDelete: declared.AutoDelete, Arguments: readTable(declared.Arguments),
		}
	}
	return record
}

func writeQueueFacts(status *v1alpha1.ExpiringQueueStatus, facts *topology.QueueFacts) {
	record := &facts.Record
	status.Created, status.Policy = record.Created, record.Policy
	status.DeclaredAt, status.ExpiredAt = timeForStatus(record.DeclaredAt), timeForStatus(record.ExpiredAt)
	status.Bindings = bindingsForStatus(record.Bindings, status.Bindings)
	status.Unbound = bindingsForStatus(record.Unbound, status.Unbound)
	status.AppliedGeneration = record.AppliedGeneration
	status.SeenGeneration, status.LastHandledReconcileAt = record.SeenGeneration, record.SeenTrigger
	status.Declared = declarationForStatus(record.Declared, status.Declared)
	status.Settings, status.Migration = nil, nil
	if record.Migration != nil {
		status.Migration = new(v1alpha1.Migration(*record.Migration))
	}
	for _, setting := range facts.Settings {
		status.Settings = append(status.Settings, v1alpha1.Setting{Name: settingNames[setting.Key], Value: spell(setting), Source: setting.Source})
	}
}

// spell writes a setting's value as a spec would.
func spell(setting topology.Setting) string {
	number, isNumber := setting.Value.Int()
	switch {
	case isNumber && (setting.Key == topology.KeyMessageTTL || setting.Key == topology.KeyExpires):
		return string(v1alpha1.FormatDuration(time.Duration(number) * time.Millisecond))
	case isNumber && setting.Key == topology.KeyMaxLengthBytes:
		return resource.NewQuantity(number, resource.BinarySI).String()
	default:
		return setting.Value.Text()
	}
}

func declarationForStatus(declared *topology.Declaration, stored *v1alpha1.Declaration) *v1alpha1.Declaration {
	if declared == nil {
		return nil
	}
	var storedArguments *runtime.RawExtension
	if stored != nil {
		storedArguments = stored.Arguments
	}
	return &v1alpha1.Declaration{
		Type: declared.Type, Durable: declared.Durable, AutoDelete: declared.AutoDelete,
		Arguments: tableForStatus(declared.Arguments, storedArguments),
	}
}

func bindingsFromStatus(recorded []v1alpha1.RecordedBinding) []topology.Binding {
	var bindings []topology.Binding
	for _, binding := range recorded {
		bindings = append(bindings, topology.Binding{
			Source: binding.Exchange, Destination: topology.ToQueue(binding.Queue),
			RoutingKey: binding.RoutingKey, Arguments: readTable(binding.Arguments),
		})
	}
	return bindings
}

func bindingsForStatus(bindings []topology.Binding, stored []v1alpha1.RecordedBinding) []v1alpha1.RecordedBinding {
	var recorded []v1alpha1.RecordedBinding
	for i, binding := range bindings {
		var storedArguments *runtime.RawExtension
		if i < len(stored) {
			storedArguments = stored[i].Arguments
		}
		recorded = append(recorded, v1alpha1.RecordedBinding{
			Exchange: binding.Source, Queue: binding.Destination.Name,
			RoutingKey: binding.RoutingKey, Arguments: tableForStatus(binding.Arguments, storedArguments),
		})
	}
	return recorded
}

// tableForStatus keeps the stored bytes of an equal table. The API server may
// spell JSON another way, which would otherwise look like a change at every reconcile.
func tableForStatus(table topology.Table, stored *runtime.RawExtension) *runtime.RawExtension {
	if len(table) == 0 {
		return nil
	}
	if maps.Equal(table, readTable(stored)) {
		return stored
	}
	raw, _ := json.Marshal(table) // Each Value is JSON already.
	return &runtime.RawExtension{Raw: raw}
}

func timeFromStatus(at *metav1.Time) time.Time {
	if at == nil {
		return time.Time{}
	}
	return at.Time
}

// timeForStatus keeps whole seconds, as the API server does.
func timeForStatus(at time.Time) *metav1.Time {
	if at.IsZero() {
		return nil
	}
	return new(metav1.NewTime(at).Rfc3339Copy())
}
