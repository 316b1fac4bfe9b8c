package match_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/internal/match"
)

func FuzzExpressionFailsWithItsPlaceOrKeepsSecrets(f *testing.F) {
	const secret = "hunter2"
	for _, expression := range []string{
		"json.list.exists(n, n > 1.5)", "json[body] == 1", "int(headers.token) > 0", "'a'.matches(routingKey)",
		"deaths.all(d, d.count < 3)", "json.?a.orValue(0) == 1", "properties.typo == ''", "true &&\r\n (",
	} {
		f.Add(expression)
	}
	message := amqp.Delivery{
		RoutingKey: "(" + secret, MessageId: secret, Body: []byte(`{"list": [1, 2], "hunter2": "hunter2"}`),
		Headers: amqp.Table{"token": secret, "x-death": []any{amqp.Table{"queue": secret, "count": int64(1)}}},
	}
	f.Fuzz(func(t *testing.T, expression string) {
		if expression == "" || strings.Contains(expression, secret) {
			return // The first is no expression, and an error may quote the second.
		}
		g := NewWithT(t)
		matcher, err := match.Compile(spec{Expression: expression}, now)
		if err != nil {
			g.Expect(err).To(And(HaveField("Line", BeNumerically(">", 0)), HaveField("Column", BeNumerically(">", 0))))
			return
		}
		g.Expect(matcher.All()).To(BeFalse())
		if matched, err := matcher.Matches(&message); err != nil {
			g.Expect(matched).To(BeFalse())
			g.Expect(err.Error()).NotTo(ContainSubstring(secret))
		}
	})
}

func FuzzBodyIsReadExactlyIfItIsJSON(f *testing.F) {
	for _, body := range []string{`{"a": [1, null]}`, "\uFEFFnull\r\n", "9007199254740993.0", "1e999", `{} {}`, `"\ud800"`, "\xff", ""} {
		f.Add(body)
	}
	matcher, err := match.Compile(spec{Expression: "json == json"}, now)
	NewWithT(f).Expect(err).NotTo(HaveOccurred())
	f.Fuzz(func(t *testing.T, body string) {
		message := withBody(body)
		matched, err := matcher.Matches(&message)
		if json.Valid([]byte(strings.TrimPrefix(body, "\uFEFF"))) {
			NewWithT(t).Expect(matched, err).To(BeTrue())
		} else {
			NewWithT(t).Expect(err).To(MatchError("the body is not JSON"))
		}
	})
}
