package broker

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// These tests give the client replies that a healthy RabbitMQ never sends.

// clientOf serves the handler on loopback until the test ends.
func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	endpoint, err := NewEndpoint(secretWith("uri", server.URL), nil)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	client := NewClient(endpoint)
	t.Cleanup(client.Close)
	return client
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// rawAnswer writes the text to the socket as it is, and hangs up.
func rawAnswer(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if socket, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(socket, text)
			_ = socket.Close()
		}
	}
}

func TestEmptyListsAreAnEmptyVhost(t *testing.T) {
	snapshot, err := clientOf(t, answer(http.StatusOK, "[]\n")).Snapshot(t.Context(), "/", Reading{Routing: true, Statistics: true})
	NewWithT(t).Expect(snapshot, err).To(HaveField("Queues", BeEmpty()))
}

func TestOddRepliesAreNeitherAnEmptyVhostNorRepeated(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"null":              answer(http.StatusOK, " null"),
		"no body":           answer(http.StatusOK, ""),
		"no content":        answer(http.StatusNoContent, ""),
		"partial content":   answer(http.StatusPartialContent, "[]"),
		"an object":         answer(http.StatusOK, `{"private": []}`),
		"a page":            answer(http.StatusOK, "<html>private</html>"),
		"half a list":       answer(http.StatusOK, `[{"name": "private"},`),
		"more after a list": answer(http.StatusOK, "[] private"),
		"a proxy's 404":     answer(http.StatusNotFound, "private backend"),
		"a proxy's 503":     answer(http.StatusServiceUnavailable, `{"reason": "private"}`),
		"cut short":         rawAnswer("HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\n[]"),
		"not HTTP":          rawAnswer("private\r\n\r\n"),
		"a bad length":      rawAnswer("HTTP/1.1 200 OK\r\nContent-Length: private\r\n\r\n[]"),
		"a bad redirect":    rawAnswer("HTTP/1.1 302 Found\r\nLocation: /private%zz\r\nContent-Length: 0\r\n\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			_, err := clientOf(t, handler).Snapshot(t.Context(), "/", Reading{})
			g.Expect(err).To(MatchError(Not(ContainSubstring("private"))))
			g.Expect(ReasonOf(err)).To(Equal(v1alpha1.ReasonBrokerUnreachable))
		})
	}
}

func TestOversizedRepliesAreRefused(t *testing.T) {
	for _, handler := range []http.HandlerFunc{
		answer(http.StatusOK, "["+strings.Repeat(" ", 1<<20)+"]"),
		rawAnswer("HTTP/1.1 200 OK\r\nContent-Length: 9999999999\r\n\r\n["),
	} {
		client := clientOf(t, handler)
		client.replyLimit = 1 << 20
		NewWithT(t).Expect(client.queues(t.Context(), "/")).Error().To(MatchError(ContainSubstring("more than 1 MiB")))
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	var followed atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Store(true) }))
	defer elsewhere.Close()
	g, client := NewWithT(t), clientOf(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	g.Expect(client.Info(t.Context())).Error().To(MatchError(ContainSubstring("status 307")))
	g.Expect(followed.Load()).To(BeFalse())
}

func TestRefusalsRepeatOnlyTheReason(t *testing.T) {
	put := func(body string) error {
		return clientOf(t, answer(http.StatusBadRequest, body)).call(t.Context(), http.MethodPut, "/api/policies/v/p", policyBody{}, nil)
	}
	g := NewWithT(t)
	g.Expect(put(`{"error": "private", "reason": "no\u001b[2Jkey\n"}`)).To(Equal(&Error{v1alpha1.ReasonBrokerRefused, "no [2Jkey"}))
	g.Expect(put(`{"reason": "x` + strings.Repeat("é", 1000) + `"}`)).To(MatchError("x" + strings.Repeat("é", maxReasonLength/2-1)))
	g.Expect(put("private")).To(MatchError(HaveSuffix("answers with status 400")))
}

func TestRabbitMQsRefusalsHaveTheirReasons(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		v1alpha1.ReasonVhostNotFound:        answer(http.StatusNotFound, `{"error": "Object Not Found", "reason": "Not Found"}`),
		v1alpha1.ReasonAuthenticationFailed: answer(http.StatusUnauthorized, `{"error": "not_authorised", "reason": "Not management user"}`),
	} {
		_, err := clientOf(t, handler).Snapshot(t.Context(), "/", Reading{})
		NewWithT(t).Expect(ReasonOf(err)).To(Equal(want))
	}
}

func TestInfoRefusesOldVersionsAndOtherServers(t *testing.T) {
	for body, message := range map[string]string{`{"rabbitmq_version": "3.13.2"}`: "upgrade it to 3.13.3", `{}`: "not RabbitMQ's management API"} {
		_, err := clientOf(t, answer(http.StatusOK, body)).Info(t.Context())
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(message)))
	}
}

// Words that changed at each try would be written to the status each time.
func TestExpiredCertificateIsWordedWithoutTheTime(t *testing.T) {
	expired := &tls.CertificateVerificationError{Err: x509.CertificateInvalidError{Reason: x509.Expired, Detail: "current time 12:00:01"}}
	NewWithT(t).Expect(unreachable("it", expired)).To(MatchError("cannot reach it: its certificate has expired or is not valid yet"))
}

func TestUsageTakesNoAbsentFigureForZero(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, request *http.Request) {
		body := `[{"name": "down", "messages": 0, "consumers": 0}, {"name": "new", "messages": 0},
			{"name": "busy", "messages": 40, "consumers": 2, "message_stats": {"publish": 7, "deliver_get": 3, "get_empty": 1}}]`
		if request.URL.Query().Has("disable_stats") {
			body = `[{"name": "down", "messages": ""}, {"name": "null", "messages": null}, {"name": "new", "messages": 0}, {"name": "busy", "messages": 0}]`
		}
		_, _ = io.WriteString(w, body)
	})
	NewWithT(t).Expect(client.usage(t.Context(), "/", true)).To(Equal(map[string]topology.Usage{
		"new":  {},
		"busy": {Messages: 40, HasStatistics: true, Consumers: 2, Published: 7, Fetched: 4},
	}))
}
