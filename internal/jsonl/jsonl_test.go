package jsonl

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"
	"unicode"

	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"
	textunicode "golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func readAll(input io.Reader) (messages []*amqp.Delivery, err error) {
	err = Read(input, func(_ int, message *amqp.Delivery) error {
		messages = append(messages, message)
		return nil
	})
	return messages, err
}

// exact spells a message so that NaN equals itself, and values of different types differ.
func exact(message *amqp.Delivery) string {
	var typed func(any) any
	typed = func(value any) any {
		parts := map[string]any{}
		switch v := value.(type) {
		case amqp.Table:
			for name := range v {
				parts[name] = typed(v[name])
			}
		case []any:
			for i := range v {
				parts[fmt.Sprint(i)] = typed(v[i])
			}
		default:
			return fmt.Sprintf("%T %#v", v, v)
		}
		return []any{fmt.Sprintf("%T", value), parts}
	}
	rest := *message
	rest.Headers, rest.Body = nil, nil
	return fmt.Sprintf("%#v %#v %q", rest, typed(message.Headers), message.Body)
}

func expectRoundTrip(g Gomega, message *amqp.Delivery) {
	line, err := Line(message)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Valid(line)).To(BeTrue(), "%s", line)
	g.Expect(bytes.IndexFunc(line, unicode.IsControl)).To(Equal(len(line)-1), "%q", line)
	back, err := readAll(bytes.NewReader(line))
	g.Expect(err).NotTo(HaveOccurred(), "%s", line)
	g.Expect(back).To(HaveExactElements(WithTransform(exact, Equal(exact(message)))))
}

func TestLine(t *testing.T) {
	const start = `{"routingKey":"","properties":{"delivery_mode":0},`
	for want, message := range map[string]amqp.Delivery{
		start + `"body":""}`:                 {},
		start + `"json":{"a": [1.50, "<"]}}`: {Body: []byte(`{"a": [1.50, "<"]}`)},
		start + `"body":"{\n}"}`:             {Body: []byte("{\n}")},
		start + `"body":"{} "}`:              {Body: []byte("{} ")},
		start + `"body":"{},\"x\":{}"}`:      {Body: []byte(`{},"x":{}`)},
		start + `"bodyBase64":"G1sybQ=="}`:   {Body: []byte("\x1b[2m")},
		start + `"headers":{"big":"9007199254740993","c1":"\u009b","l":[1,2],"n":7},"headerTypes":{"big":"int64","l":[null,"int8"]},"body":""}`: {
			Headers: amqp.Table{"n": int64(7), "big": int64(1<<53 + 1), "l": []any{int64(1), int8(2)}, "c1": "\u009b"},
		},
		start + `"headers":{"f":7.038531e-26,"nan":"NaN","z":"-0"},"headerTypes":{"f":"float32","nan":"float64","z":"float64"},"body":""}`: {
			Headers: amqp.Table{"f": float32(7.038531e-26), "nan": math.NaN(), "z": math.Copysign(0, -1)},
		},
		`{"routingKey":"k","properties":{"correlation_id":{"base64":"/w=="},"timestamp":"1700000000000","delivery_mode":2},"body":""}`: {
			RoutingKey: "k", CorrelationId: "\xff", Timestamp: time.Unix(1_700_000_000_000, 0), DeliveryMode: 2,
		},
	} {
		g := NewWithT(t)
		g.Expect(Line(&message)).To(WithTransform(func(line []byte) string { return string(line) }, Equal(want+"\n")))
		expectRoundTrip(g, &message)
	}
	// JSON's own limit of depth is 10,000.
	expectRoundTrip(NewWithT(t), &amqp.Delivery{Body: []byte(strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000))})
}

func anyText(most int) *rapid.Generator[string] {
	return rapid.OneOf(rapid.StringN(0, -1, most), rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, most), func(raw []byte) string { return string(raw) }))
}

func anyTable(depth int) *rapid.Generator[amqp.Table] {
	values := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), anyText(20).AsAny(), rapid.Float32().AsAny(), rapid.Float64().AsAny(),
		rapid.Int8().AsAny(), rapid.Int16().AsAny(), rapid.Int32().AsAny(), rapid.Int64().AsAny(),
		rapid.Uint8().AsAny(), rapid.Uint16().AsAny(), rapid.Uint32().AsAny(), rapid.Make[amqp.Decimal]().AsAny(),
		rapid.Map(anyText(20), func(text string) any { return []byte(text) }),
		rapid.Map(rapid.Int64(), func(seconds int64) any { return time.Unix(seconds, 0) }),
	}
	if depth > 0 {
		values = append(values, anyTable(depth-1).AsAny())
	}
	value := rapid.OneOf(values...)
	table := rapid.MapOfN(rapid.StringN(3, -1, 20), rapid.OneOf(value, rapid.SliceOfN(value, 0, 4).AsAny()), 0, 6)
	return rapid.Map(table, func(entries map[string]any) amqp.Table { return entries })
}

func TestEveryMessageComesBack(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		NewWithT(t).Expect(seed.Set("1")).To(Succeed())
	}
	rapid.Check(t, func(t *rapid.T) {
		expectRoundTrip(NewWithT(t), &amqp.Delivery{
			RoutingKey: anyText(255).Draw(t, "key"), MessageId: anyText(255).Draw(t, "id"), Priority: rapid.Uint8().Draw(t, "priority"),
			Timestamp: time.Unix(rapid.Int64Min(0).Draw(t, "timestamp"), 0), Headers: anyTable(2).Draw(t, "headers"),
			Body: []byte(rapid.OneOf(anyText(100), rapid.StringMatching(`[\[{][\[\]{}":, a1\t]{0,8}[\]}]`)).Draw(t, "body")),
		})
	})
}

func TestInputAsPeopleSaveIt(t *testing.T) {
	const first, second = `{"routingKey":"é","body":"one"}`, `{"headers":{"n":1},"json":{"a":1}}`
	utf16, err := textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM).NewEncoder().String(first + "\r\n" + second)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for name, input := range map[string]string{
		"no last line feed": first + "\n" + second,
		"CRLF and a BOM":    "\uFEFF" + first + "\r\n" + second + "\r\n",
		"joined files":      "\uFEFF" + first + "\n\uFEFF" + second,
		"blank lines":       "\n  " + first + " \n\t\n\n" + second + "\n\n",
		"UTF-16":            utf16,
		"from a database":   `{"_id":{"$oid":"1"},"routingKey":"\u00e9","properties":null,"headers":null,"json":null,"body":"one"}` + "\n" + second,
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(readAll(strings.NewReader(input))).To(Equal([]*amqp.Delivery{
				{RoutingKey: "é", Body: []byte("one"), DeliveryMode: amqp.Persistent},
				{Headers: amqp.Table{"n": int64(1)}, Body: []byte(`{"a":1}`), DeliveryMode: amqp.Persistent},
			}))
		})
	}
}

func withBody(fields string) string { return `{"body":"",` + fields + `}` }

func TestTimestampsAsDatabasesWriteThem(t *testing.T) {
	for _, text := range []string{`1769860800`, `"2026-01-31 12:00:00Z"`, `"2026-01-31T13:00:00.000+0100"`, `"2026-01-31 12:00:00+00"`} {
		NewWithT(t).Expect(readAll(strings.NewReader(withBody(`"properties":{"timestamp":`+text+`}`)))).
			To(HaveExactElements(HaveField("Timestamp", BeTemporally("==", time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)))), text)
	}
}

var badLines = map[string]string{
	"{}\r{}": "carriage returns alone",
	withBody(`"properties":{"timestamp":"2026-01-31T12:00:00"}`): "with a time zone",
	`{`:                        "as jq -c does",
	`[{"body":""}]`:            "no list around them",
	`{"body":""},`:             "no comma after",
	`{"body":""}{"body":""}`:   "not JSON at byte 12",
	"{\"body\":\"\xe9\"}":      "not UTF-8",
	`{"order_id":1}`:           `unknown field "order_id"`,
	`{"Body":""}`:              `unknown field "Body"`,
	`{"routingKey":"k"}`:       "exactly one of",
	`{"body":{"a":1}}`:         "body cannot be the JSON object",
	`{"bodyBase64":"%"}`:       "bodyBase64: illegal",
	withBody(`"body":"x"`):     `duplicate field "body"`,
	withBody(`"json":{}`):      "exactly one of",
	withBody(`"routingKey":7`): "7 must be text",
	withBody(`"routingKey":"` + strings.Repeat("é", 128) + `"`):                           "longer than the 255 bytes",
	withBody(`"properties":{"priority":256}`):                                             "priority cannot be",
	withBody(`"properties":{"delivery_mode":3}`):                                          "delivery_mode must be",
	withBody(`"properties":{"expiration":"1h"}`):                                          "must be milliseconds",
	withBody(`"properties":{"timestamp":"01/02/2024"}`):                                   "write whole seconds",
	withBody(`"headers":[]`):                                                              "headers: a value cannot be the JSON array",
	withBody(`"headers":{"a":1,"a":2}`):                                                   "duplicate field",
	withBody(`"headers":{"CC":"x"}`):                                                      "must be a list",
	withBody(`"headers":{"n":18446744073709551615}`):                                      "does not fit 64 bits",
	withBody(`"headers":{"n":300},"headerTypes":{"n":"int8"}`):                            `header "n": "300" is no int8`,
	withBody(`"headers":{"n":null},"headerTypes":{"n":"bytes"}`):                          "is no bytes",
	withBody(`"headers":{"n":1},"headerTypes":{"n":"int"}`):                               "must be one of bytes,",
	withBody(`"headers":{"n":[1,2]},"headerTypes":{"n":["int8"]}`):                        "the same length",
	withBody(`"headers":{"n":` + strings.Repeat("[", 33) + strings.Repeat("]", 33) + `}`): "32 levels",
	withBody(`"headers":{"n":[` + strings.Repeat("0,", MaxHeaderEntries) + `0]}`):         "8192 entries",
	withBody(`"headers":{"n":"` + strings.Repeat("x", MaxHeaderBytes) + `"}`):             "larger than 120 KiB",
	`{"json":` + strings.Repeat("[", 1_000_000) + strings.Repeat("]", 1_000_000) + `}`:    "max depth",
}

func TestBadLinesAreNamed(t *testing.T) {
	for line, cause := range badLines {
		_, err := readAll(strings.NewReader("{\"body\":\"\"}\r\n\n" + line))
		NewWithT(t).Expect(err).To(MatchError(And(HavePrefix("line 3: "), ContainSubstring(cause))), "%.80s", line)
	}
}

// endless is a line that comes in small pieces, as from a pipe, and never ends.
type endless struct{}

func (endless) Read(buffer []byte) (int, error) { return min(len(buffer), 4096), nil }

func TestEndlessLineIsRefused(t *testing.T) {
	_, err := readAll(endless{})
	NewWithT(t).Expect(err).To(MatchError("line 1: it is longer than 192 MiB"))
}

// FuzzRead checks that any input is either refused by its line, or gives messages that AMQP can carry and that come back the same.
func FuzzRead(f *testing.F) {
	for line := range badLines {
		f.Add([]byte(line[:min(len(line), 200)]))
	}
	f.Add([]byte("\uFEFF" + `{"routingKey":{"base64":"/w=="},"properties":{"timestamp":5,"expiration":"1"},"bodyBase64":"AA=="}` + "\r\n\n" +
		`{"headers":{"t":{"d":"5e-2","l":[1.5,"AA==",null]}},"headerTypes":{"t":{"d":"decimal","l":["float32","bytes",null]}},"json":[1, 2]}`))
	f.Fuzz(func(t *testing.T, input []byte) {
		g := NewWithT(t)
		messages, err := readAll(bytes.NewReader(input))
		if err != nil {
			g.Expect(err.Error()).To(MatchRegexp(`^line [1-9]\d*: `))
		}
		for _, message := range messages {
			g.Expect(message.Headers.Validate()).To(Succeed())
			expectRoundTrip(g, message)
		}
	})
}
