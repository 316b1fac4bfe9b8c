package match_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/match"
)

type spec = v1alpha1.MessageMatch

var now = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)

func matches(t *testing.T, s spec, message amqp.Delivery) (bool, error) {
	t.Helper()
	matcher, err := match.Compile(s, now)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return matcher.Matches(&message)
}

func withBody(body string) amqp.Delivery { return amqp.Delivery{Body: []byte(body)} }

func TestHeadersCompareAsText(t *testing.T) {
	for _, c := range []struct {
		value any
		text  string
		want  bool
	}{
		{"7", "7", true}, {int8(7), "7", true}, {uint8(7), "7", true}, {uint32(7), "7", true}, {7.0, "7", true},
		{int64(9007199254740993), "9007199254740993", true}, {int64(9007199254740993), "9007199254740992", false},
		{true, "true", true}, {float32(0.1), "0.1", true}, {[]byte("acme"), "acme", true}, {"", "", true},
		{amqp.Decimal{Scale: 2, Value: -5}, "-0.05", true}, {now, "2026-05-01T12:00:00Z", true},
		{"Acme", "acme", false}, {nil, "", false}, {[]any{"7"}, "7", false}, {amqp.Table{}, "", false},
	} {
		s := spec{Headers: []v1alpha1.HeaderMatch{{Name: "h", Value: c.text}}}
		NewWithT(t).Expect(matches(t, s, amqp.Delivery{Headers: amqp.Table{"h": c.value}})).To(Equal(c.want), "%+v", c)
		NewWithT(t).Expect(matches(t, s, amqp.Delivery{})).To(BeFalse())
	}
}

func TestOlderThanNeedsATimestamp(t *testing.T) {
	for timestamp, want := range map[time.Time]bool{
		now.Add(-61 * time.Minute): true, now.Add(-time.Hour): false, {}: false, time.Unix(0, 0): false,
		time.Unix(now.Add(-2*time.Hour).UnixMilli(), 0): false,
	} {
		NewWithT(t).Expect(matches(t, spec{OlderThan: "1h"}, amqp.Delivery{Timestamp: timestamp})).To(Equal(want), "%v", timestamp)
	}
}

func TestOnlyAllMeansEverything(t *testing.T) {
	g := NewWithT(t)
	_, err := match.Compile(spec{MessageIDs: []string{}}, now)
	g.Expect(err).To(MatchError(ContainSubstring("the match is empty")))
	g.Expect(matches(t, spec{All: true}, amqp.Delivery{})).To(BeTrue())
	g.Expect(matches(t, spec{All: true, MessageIDs: []string{"a"}}, amqp.Delivery{MessageId: "b"})).To(BeFalse())
	g.Expect(matches(t, spec{MessageIDs: []string{""}}, amqp.Delivery{})).To(BeFalse())
}

func TestRoutingKeyAgreesWithTheDefinition(t *testing.T) {
	var defined func(pattern, key []string) bool
	defined = func(pattern, key []string) bool {
		switch {
		case len(pattern) == 0:
			return len(key) == 0
		case pattern[0] == "#":
			return defined(pattern[1:], key) || len(key) > 0 && defined(pattern, key[1:])
		default:
			return len(key) > 0 && (pattern[0] == "*" || pattern[0] == key[0]) && defined(pattern[1:], key[1:])
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	some := func() []string {
		words := make([]string, random.IntN(6))
		for i := range words {
			words[i] = []string{"a", "b", "a*", "*", "#"}[random.IntN(5)]
		}
		return words
	}
	for range 5000 {
		pattern, key := some(), some()
		s := spec{RoutingKey: new(v1alpha1.RoutingKey(strings.Join(pattern, ".")))}
		NewWithT(t).Expect(matches(t, s, amqp.Delivery{RoutingKey: strings.Join(key, ".")})).To(Equal(defined(pattern, key)), "%v on %v", pattern, key)
	}
}

func TestExpressionsSeeEveryVariable(t *testing.T) {
	message := amqp.Delivery{
		MessageId: "m", Priority: 3, Timestamp: now, Exchange: "events", RoutingKey: "order.created",
		Body: []byte("\uFEFF" + `{"items": [{"price": 9.5}], "note": null} `),
		Headers: amqp.Table{
			"n": int8(7), "f": float32(0.1), "void": nil, "nested": amqp.Table{"list": []any{uint16(1)}},
			"x-death": []any{"forged", amqp.Table{"queue": "orders", "reason": "rejected", "count": int64(2), "routing-keys": []any{"k"}}},
		},
	}
	for _, expression := range []string{
		`properties.message_id == "m" && properties.priority > 2 && properties.type == ""`,
		`has(properties.timestamp) && properties.timestamp == timestamp("2026-05-01T12:00:00Z")`,
		`headers.n == 7 && headers.n < 7.5 && headers.f == 0.1 && headers.void == null && headers["nested"].list[0] == 1`,
		`exchange == "events" && routingKey.startsWith("order.") && body.contains("price") && body.matches("9\\.5")`,
		`json.items.exists(item, item.price > 9) && json.note == null && json.?absent.orValue(1) == 1`,
		`size(deaths) == 1 && deaths[0].queue == "orders" && deaths[0].count == 2 && deaths[0].routingKey == "k"`,
	} {
		NewWithT(t).Expect(matches(t, spec{Expression: expression}, message)).To(BeTrue(), expression)
	}
}

func TestLargeIntegersCompareExactly(t *testing.T) {
	for _, c := range []struct {
		body, expression string
		want             bool
	}{
		{"9007199254740993", "json == 9007199254740993", true},
		{"9007199254740993", "json == 9007199254740992", false},
		{"9007199254740992", "json in [9007199254740993, 1]", false},
		{"9007199254740993", "json in [9007199254740992, 1]", false},
		{"9007199254740993", "json in [9007199254740993, 1]", true},
		{"9007199254740992.0", "json == 9007199254740993", false},
		{"9.007199254740993e15", "json == 9007199254740993", true},
		{"-9223372036854775807", "json == -9223372036854775808", false},
		{"18446744073709551615", "json == 18446744073709551615u", true},
		{"18446744073709551614", "json >= 18446744073709551615u", false},
		{"123456789012345678901234", `json == "123456789012345678901234"`, true},
		{"123.0", "json == 123", true},
		{"1e999999999", "json > 1", true},
	} {
		NewWithT(t).Expect(matches(t, spec{Expression: c.expression}, withBody(c.body))).To(Equal(c.want), "%+v", c)
	}
}

func TestBadExpressionsTellThePlace(t *testing.T) {
	for expression, want := range map[string]string{
		"json.id = 1":                   "line 1, column 9: Syntax error",
		"true &&\n  boddy == ''":        "line 2, column 3: undeclared reference to 'boddy'",
		"properties.messageID == 'a'":   "column 11: there is no property messageID, only app_id,",
		"has(properties.type)":          "always true",
		"body.matches('(')":             "column 14: invalid matches argument",
		"routingKey":                    "it gives string, and must give true or false",
		" ":                             "Syntax error",
		strings.Repeat("(", 99) + "1":   "recursion limit",
		strings.Repeat("1", 5000) + "1": "exceeds limit",
	} {
		_, err := match.Compile(spec{Expression: expression}, now)
		NewWithT(t).Expect(err).To(And(BeAssignableToTypeOf(&match.InvalidExpression{}), MatchError(ContainSubstring(want))))
	}
}

func TestFailuresRepeatNothingOfTheMessage(t *testing.T) {
	const secret = "hunter2"
	list := "[" + strings.Join(slices.Repeat([]string{"1"}, 200), ",") + "]"
	for _, c := range []struct{ body, expression, want string }{
		{secret, "json.a == 1", "the body is not JSON"},
		{`{} ` + secret, "has(json.a)", "the body is not JSON"},
		{"[" + strings.Repeat("0,", 600_000) + "0]", "json[0] == 0", "more than 500000 JSON values"},
		{`{"b": "hunter2"}`, "json.a == 1", `the message has no "a"`},
		{`{"b": "hunter2"}`, "json[json.b] == 1", "no such key or index"},
		{`{"b": "hunter2"}`, "json.b > 1", "a type that the operation does not take"},
		{`{"b": "hunter2"}`, "json.b", "it gave string"},
		{secret, "timestamp(body) > timestamp(0)", "could not be converted"},
		{"(" + secret, "'a'.matches(body)", "could not be converted"},
		{list, "json.all(a, json.all(b, json.all(c, a + b + c > 0)))", "over the cost limit"},
	} {
		_, err := matches(t, spec{Expression: c.expression}, withBody(c.body))
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(c.want), Not(ContainSubstring(secret)))), c.expression)
	}
}

func TestTheCostLimitAllowsASearchOfTheLargestBody(t *testing.T) {
	body := strings.Repeat("x", 16<<20-25) + "a needle that is longish"
	for _, expression := range []string{`body.contains("a needle that is longish")`, `body.matches("needle .* longish$")`} {
		NewWithT(t).Expect(matches(t, spec{Expression: expression}, withBody(body))).To(BeTrue(), expression)
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{"order é 1": "order é 1", "a\x1b[2Jb": `"a\x1b[2Jb"`, "\xff": `"\xff"`} {
		NewWithT(t).Expect(match.Printable(text)).To(Equal(want))
	}
}
