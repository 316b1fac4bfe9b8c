package jsonl

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"
)

// maxExactInteger is the largest that jq and JavaScript keep exactly. A larger one is written as text.
const maxExactInteger = 1 << 53

// plain turns a header value into JSON and its type. The type is nil where JSON tells it, a name for
// any other single value, and for a table or an array the types of its parts.
func plain(value any) (shown, kind any, err error) {
	switch v := value.(type) {
	case nil, bool:
		return v, nil, nil
	case string:
		if !utf8.ValidString(v) {
			return []byte(v), "string-base64", nil
		}
		return v, nil, nil
	case int64:
		if v > maxExactInteger || v < -maxExactInteger {
			return strconv.FormatInt(v, 10), "int64", nil
		}
		return v, nil, nil
	case int8, int16, int32, uint8, uint16, uint32:
		return v, fmt.Sprintf("%T", v), nil
	case float32:
		return plainFloat(v), "float32", nil
	case float64:
		return plainFloat(v), "float64", nil
	case []byte:
		return base64.StdEncoding.EncodeToString(v), "bytes", nil
	case time.Time:
		return timestamp(v), "timestamp", nil
	case amqp.Decimal:
		return fmt.Sprintf("%de-%d", v.Value, v.Scale), "decimal", nil
	case amqp.Table:
		return plainTable(v)
	case []any:
		values, kinds := make([]any, len(v)), make([]any, len(v))
		for i := range v {
			if values[i], kinds[i], err = plain(v[i]); err != nil {
				return nil, nil, err
			} else if kinds[i] != nil {
				kind = kinds
			}
		}
		return values, kind, nil
	default:
		return nil, nil, fmt.Errorf("a header has the unknown type %T", v)
	}
}

func plainTable(table amqp.Table) (shown, kind any, err error) {
	values, kinds := make(map[string]any, len(table)), map[string]any{}
	for name, value := range table {
		if !utf8.ValidString(name) {
			return nil, nil, fmt.Errorf("the header name %q is not UTF-8, which JSON cannot hold", name)
		}
		var own any
		if values[name], own, err = plain(value); err != nil {
			return nil, nil, err
		} else if own != nil {
			kinds[name], kind = own, kinds
		}
	}
	return values, kind, nil
}

// plainFloat gives text for what is no JSON number, or would come back as another.
func plainFloat[Float float32 | float64](value Float) any {
	if f := float64(value); math.IsNaN(f) || math.IsInf(f, 0) || f == 0 && math.Signbit(f) {
		return fmt.Sprint(value)
	}
	return value
}

// headerReader is the reverse of plain. It adds up what the headers will weigh in AMQP.
type headerReader struct{ size int }

func (h *headerReader) value(shown, kind any, depth int) (any, error) {
	h.size += 5 // A type and a length.
	switch v := shown.(type) {
	case map[string]any:
		kinds, fits := kind.(map[string]any)
		if !fits && kind != nil {
			return nil, errors.New("it is an object, so its entry in headerTypes must be one too")
		}
		return h.table(v, kinds, depth+1)
	case []any:
		kinds, fits := kind.([]any)
		if kind != nil && (!fits || len(kinds) != len(v)) {
			return nil, errors.New("it is a list, so its entry in headerTypes must be a list of the same length")
		}
		return h.array(v, kinds, depth+1)
	}
	value, err := single(shown, kind)
	switch v := value.(type) {
	case string:
		h.size += len(v)
	case []byte:
		h.size += len(v)
	case int64, float64, time.Time, amqp.Decimal:
		h.size += 4
	}
	return value, err
}

func checkContainer(entries, depth int) error {
	if depth > MaxHeaderDepth {
		return fmt.Errorf("headers may nest %d levels deep", MaxHeaderDepth)
	} else if entries > MaxHeaderEntries {
		return fmt.Errorf("an object or list in the headers may have %d entries", MaxHeaderEntries)
	}
	return nil
}

func (h *headerReader) table(values, kinds map[string]any, depth int) (amqp.Table, error) {
	err := checkContainer(len(values), depth)
	if err != nil {
		return nil, err
	}
	table := make(amqp.Table, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if h.size += 1 + len(name); len(name) > maxShortBytes {
			return nil, fmt.Errorf("the header name %s is longer than %d bytes", excerpt([]byte(name)), maxShortBytes)
		}
		if table[name], err = h.value(values[name], kinds[name], depth); err != nil && depth == 0 {
			return nil, fmt.Errorf("header %q: %w", name, err)
		} else if err != nil {
			return nil, err
		}
	}
	return table, nil
}

func (h *headerReader) array(values, kinds []any, depth int) ([]any, error) {
	err := checkContainer(len(values), depth)
	var array []any
	for i := 0; err == nil && i < len(values); i++ {
		var kind, value any
		if kinds != nil {
			kind = kinds[i]
		}
		value, err = h.value(values[i], kind, depth)
		array = append(array, value)
	}
	return array, err
}

// single reads a value that is neither a table nor an array.
func single(shown, kind any) (any, error) {
	if kind == nil {
		// The decoder makes a float of a whole number that is too large.
		if f, isFloat := shown.(float64); isFloat && math.Abs(f) >= math.MaxInt64 {
			return nil, errors.New("the number does not fit 64 bits: put it in double quotes, or give it the type float64")
		}
		return shown, nil
	}
	name, _ := kind.(string)
	parse := parsers[name]
	if parse == nil {
		return nil, fmt.Errorf("its entry in headerTypes must be one of %s", strings.Join(slices.Sorted(maps.Keys(parsers)), ", "))
	}
	if shown == nil {
		return nil, fmt.Errorf("null is no %s: give a value, or remove its entry from headerTypes", name)
	}
	text := fmt.Sprint(shown)
	value, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%q is no %s: change the value, or its entry in headerTypes", excerpt([]byte(text)), name)
	}
	return value, nil
}

var parsers = map[string]func(string) (any, error){
	"int8": parseInteger[int8], "int16": parseInteger[int16], "int32": parseInteger[int32], "int64": parseInteger[int64],
	"uint8": parseInteger[uint8], "uint16": parseInteger[uint16], "uint32": parseInteger[uint32],
	"float32": func(text string) (any, error) {
		f, err := strconv.ParseFloat(text, 32)
		return float32(f), err
	},
	"float64":   func(text string) (any, error) { return strconv.ParseFloat(text, 64) },
	"timestamp": func(text string) (any, error) { return parseTime(text) },
	"bytes":     func(text string) (any, error) { return base64.StdEncoding.DecodeString(text) },
	"string-base64": func(text string) (any, error) {
		raw, err := base64.StdEncoding.DecodeString(text)
		return string(raw), err
	},
	"decimal": func(text string) (any, error) {
		digits, places, _ := strings.Cut(text, "e-")
		value, valueErr := strconv.ParseInt(digits, 10, 32)
		scale, scaleErr := strconv.ParseUint(places, 10, 8)
		return amqp.Decimal{Value: int32(value), Scale: uint8(scale)}, errors.Join(valueErr, scaleErr)
	},
}

func parseInteger[Integer int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](text string) (any, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err == nil && int64(Integer(n)) != n {
		err = strconv.ErrRange
	}
	return Integer(n), err
}
