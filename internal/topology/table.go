package topology

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Value is one value of an argument or policy key, as canonical JSON. Equal
// values are equal strings, and the empty Value is an absent one.
type Value string

// Int makes a Value of an integer.
func Int(n int64) Value { return Value(strconv.FormatInt(n, 10)) }

// Text makes a Value of a string.
func Text(s string) Value {
	encoded, _ := json.Marshal(s) // A string always encodes.
	return Value(encoded)
}

// True is the boolean Value true.
const True Value = "true"

// Int returns the value if it is an integer.
func (v Value) Int() (int64, bool) {
	if v == "" {
		return 0, false
	}
	n, err := strconv.ParseInt(string(v), 10, 64)
	return n, err == nil
}

// Text returns a string without its quotes, and any other value as JSON.
func (v Value) Text() string {
	var s string
	if !strings.HasPrefix(string(v), `"`) || json.Unmarshal([]byte(v), &s) != nil {
		return string(v)
	}
	return s
}

// String spells the value for a message.
func (v Value) String() string {
	if v == "" {
		return "unset"
	}
	return string(v)
}

// MarshalJSON returns the value as it is.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(v), nil }

// UnmarshalJSON brings a value into canonical form: sorted keys, one way to escape, exact integers.
func (v *Value) UnmarshalJSON(data []byte) error {
	if _, isInt := Value(data).Int(); isInt {
		*v = Value(data)
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		return err
	}
	canonical, err := json.Marshal(respell(decoded))
	*v = Value(canonical)
	return err
}

// respell writes fractions one way. Erlang writes 1.0e-5 where Kubernetes writes 0.00001.
func respell(decoded any) any {
	switch value := decoded.(type) {
	case json.Number:
		if fraction, err := value.Float64(); err == nil && strings.ContainsAny(string(value), ".eE") {
			return fraction
		}
	case []any:
		for i := range value {
			value[i] = respell(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = respell(value[key])
		}
	}
	return decoded
}

// Table holds the arguments of a queue, exchange or binding, or a policy's definition.
type Table map[string]Value

// UnmarshalJSON also takes [], which is how RabbitMQ writes some empty tables.
func (t *Table) UnmarshalJSON(data []byte) error {
	if string(data) == "[]" || string(data) == "{}" {
		*t = nil
		return nil
	}
	return json.Unmarshal(data, (*map[string]Value)(t))
}

// With returns a copy of the table with the entries of other on top.
func (t Table) With(other Table) Table {
	merged := make(Table, len(t)+len(other))
	maps.Copy(merged, t)
	maps.Copy(merged, other)
	return merged
}

// Without returns a copy of the table that lacks the given keys.
func (t Table) Without(keys ...string) Table {
	rest := t.With(nil)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}

// String spells the table with sorted keys. Equal tables give equal strings.
func (t Table) String() string {
	if len(t) == 0 {
		return "{}"
	}
	entries := make([]string, 0, len(t))
	for _, key := range sortedKeys(t) {
		entries = append(entries, strconv.Quote(key)+":"+string(t[key]))
	}
	return "{" + strings.Join(entries, ",") + "}"
}

// differences says how a live table departs from a wanted one.
func differences(live, wanted Table) string {
	var found []string
	for _, key := range sortedKeys(live.With(wanted)) {
		if live[key] != wanted[key] {
			found = append(found, fmt.Sprintf("%s was %s instead of %s", key, live[key], wanted[key]))
		}
	}
	return strings.Join(found, ", ")
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
