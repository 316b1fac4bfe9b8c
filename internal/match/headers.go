package match

import (
	"fmt"
	"math/big"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// headerText spells a header's value as a person would. Tables, arrays and absent values have no text.
func headerText(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case []byte:
		return string(value), true
	case bool, int, int8, int16, int32, int64, uint8, uint16, uint32:
		return fmt.Sprint(value), true
	case float32:
		return strconv.FormatFloat(float64(value), 'f', -1, 32), true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	case amqp.Decimal:
		divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(value.Scale)), nil)
		return new(big.Rat).SetFrac(big.NewInt(int64(value.Value)), divisor).FloatString(int(value.Scale)), true
	case time.Time:
		return value.UTC().Format(time.RFC3339), true
	default:
		return "", false
	}
}

// headerValue gives a header's value in the types of CEL, so that the width of a number does not matter.
func headerValue(value any) any {
	switch value := value.(type) {
	case amqp.Table:
		table := make(map[string]any, len(value))
		for name, entry := range value {
			table[name] = headerValue(entry)
		}
		return table
	case []any:
		list := make([]any, len(value))
		for i, entry := range value {
			list[i] = headerValue(entry)
		}
		return list
	case int, int8, int16, int32, uint8, uint16, uint32:
		text, _ := headerText(value)
		integer, _ := strconv.ParseInt(text, 10, 64)
		return integer
	case float32, amqp.Decimal:
		// By way of text, 0.1 stays the 0.1 that an expression spells.
		text, _ := headerText(value)
		fraction, _ := strconv.ParseFloat(text, 64)
		return fraction
	default:
		return value
	}
}

// Death is one entry of the x-death header. A publisher can forge it.
type Death struct {
	Queue    string
	Reason   string
	Exchange string
	// RoutingKey is the key that the message had in Queue, or nil if the entry does not tell.
	RoutingKey *string
	Count      int64
	Time       time.Time
}

// Deaths reads a message's dead-letter history, the latest first. It passes over entries that name no queue.
func Deaths(headers amqp.Table) []Death {
	entries, _ := headers["x-death"].([]any)
	var deaths []Death
	for _, entry := range entries {
		table, _ := entry.(amqp.Table)
		var death Death
		if death.Queue, _ = headerText(table["queue"]); death.Queue == "" {
			continue
		}
		death.Reason, _ = headerText(table["reason"])
		death.Exchange, _ = headerText(table["exchange"])
		death.Count, _ = headerValue(table["count"]).(int64)
		death.Time, _ = table["time"].(time.Time)
		if keys, _ := table["routing-keys"].([]any); len(keys) > 0 {
			if key, isText := headerText(keys[0]); isText {
				death.RoutingKey = &key
			}
		}
		deaths = append(deaths, death)
	}
	return deaths
}
