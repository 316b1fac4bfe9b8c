package match

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// maxJSONValues bounds the memory of a decoded body, in which each value takes some fifty bytes.
const maxJSONValues = 500_000

var (
	errNotJSON      = errors.New("the body is not JSON")
	errJSONTooLarge = fmt.Errorf("the body holds more than %d JSON values", maxJSONValues)
)

// decodeJSON decodes a body. No integer loses a digit.
func decodeJSON(body []byte) (any, error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if len(body) > maxJSONValues && countValues(body) > maxJSONValues {
		return nil, errJSONTooLarge
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	var document any
	if decoder.Decode(&document) != nil {
		return nil, errNotJSON
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errNotJSON
	}
	return withExactNumbers(document), nil
}

// countValues counts the marks outside strings that a value follows.
func countValues(body []byte) int {
	count, inString := 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '[' || c == '{'):
			count++
		}
	}
	return count
}

func withExactNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		return exactNumber(string(value))
	case []any:
		for i, entry := range value {
			value[i] = withExactNumbers(entry)
		}
	case map[string]any:
		for name, entry := range value {
			value[name] = withExactNumbers(entry)
		}
	}
	return value
}

// exactNumber gives an int64, a uint64 or a float64. An integer that fits neither of the first two stays a string of digits.
func exactNumber(text string) any {
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
		return integer
	}
	if integer, err := strconv.ParseUint(text, 10, 64); err == nil {
		return integer
	}
	if !strings.ContainsAny(text, ".eE") {
		return text
	}
	fraction, _ := strconv.ParseFloat(text, 64) // Out of range gives an infinity, which compares rightly.
	// From 2^53 a float64 stands for several integers, and 9007199254740993.0 is only one of them.
	const longestSpelling = 64
	if size := math.Abs(fraction); size >= 1<<53 && size <= 1<<64 && len(text) <= longestSpelling {
		if exact, ok := new(big.Rat).SetString(text); ok && exact.IsInt() {
			return exactNumber(exact.Num().String())
		}
	}
	return fraction
}
