package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
)

const (
	dialTimeout = 10 * time.Second
	// callTimeout is generous, because one policy write in a large vhost takes seconds.
	callTimeout = 2 * time.Minute
	// maxReplyBytes bounds all the replies that a Client reads at one time. Decoding takes up
	// to four times that in memory. The queue list of a vhost with 100,000 queues has 25 MB.
	maxReplyBytes = 64 << 20
	maxErrorBytes = 64 << 10
)

// errNotFound is the management API's 404.
var errNotFound = fail(v1alpha1.ReasonBrokerRefused, "not found")

// Client talks to one RabbitMQ cluster. It is safe for concurrent use.
type Client struct {
	endpoint Endpoint
	http     *http.Client
	// replyLimit is maxReplyBytes, but in tests.
	replyLimit int64
	// reading counts the bytes of the replies that are being read.
	reading atomic.Int64
}

// NewClient returns a Client. It connects when it is first used.
func NewClient(endpoint Endpoint) *Client {
	return &Client{endpoint: endpoint, replyLimit: maxReplyBytes, http: &http.Client{
		Timeout: callTimeout,
		// A redirect could send the password elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSClientConfig:     endpoint.tls,
			TLSHandshakeTimeout: dialTimeout,
			MaxIdleConnsPerHost: 16,
			IdleConnTimeout:     50 * time.Second,
			DisableCompression:  true,
		},
	}}
}

// Username is the user that the Client logs in as.
func (c *Client) Username() string { return c.endpoint.username }

// Close drops the idle HTTP connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// apiPath joins names into a path of the management API, each as one segment whatever it holds.
func apiPath(segments ...string) string {
	path := "/api"
	for _, segment := range segments {
		path += "/" + url.PathEscape(segment)
	}
	return path
}

func (c *Client) get(ctx context.Context, path string, reply any) error {
	return c.call(ctx, http.MethodGet, path, nil, reply)
}

// call makes one request. body and reply are JSON, and either may be nil.
func (c *Client) call(ctx context.Context, method, path string, body, reply any) error {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint.String()+path, &payload)
	if err != nil {
		return err
	}
	request.SetBasicAuth(c.endpoint.username, c.endpoint.password)
	request.Header.Set("Content-Type", "application/json")
	what := "the management API at " + c.endpoint.String()
	response, err := c.http.Do(request)
	if err != nil {
		return unreachable(what, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusMultipleChoices {
		return c.refusal(response)
	}
	if reply == nil {
		return nil
	}
	err = c.decode(response, reply)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fail(v1alpha1.ReasonBrokerUnreachable, "%s sent more than %d MiB at once", what, c.replyLimit>>20)
	}
	if err != nil {
		return fail(v1alpha1.ReasonBrokerUnreachable, "%s sent a reply that is cut short or is not RabbitMQ's", what)
	}
	return nil
}

// decode reads a reply that is one whole JSON value. Anything less could pass for an empty list, and so for a vhost whose queues are gone.
func (c *Client) decode(response *http.Response, reply any) error {
	if response.ContentLength > c.replyLimit {
		return &http.MaxBytesError{Limit: c.replyLimit}
	}
	body := &meteredReply{client: c, body: response.Body}
	defer func() { c.reading.Add(-body.size) }()
	decoder := json.NewDecoder(body)
	// Decoding null would leave reply as it is, but it clears this variable.
	if err := decoder.Decode(&reply); err != nil {
		return err
	}
	// Reaching the end also keeps the connection open.
	if _, err := decoder.Token(); reply == nil || response.StatusCode != http.StatusOK || !errors.Is(err, io.EOF) {
		return errors.New("not a whole reply")
	}
	return nil
}

// meteredReply is a reply's body that fails once its Client is reading too much.
type meteredReply struct {
	client *Client
	body   io.Reader
	size   int64
}

func (r *meteredReply) Read(buffer []byte) (int, error) {
	count, err := r.body.Read(buffer)
	r.size += int64(count)
	if r.client.reading.Add(int64(count)) > r.client.replyLimit {
		return 0, &http.MaxBytesError{Limit: r.client.replyLimit}
	}
	return count, err
}

func (c *Client) notRabbitMQ() error {
	return fail(v1alpha1.ReasonBrokerUnreachable, "%s is not RabbitMQ's management API", c.endpoint)
}

// refusal turns an error reply into an Error. It repeats nothing of the body but RabbitMQ's reason.
func (c *Client) refusal(response *http.Response) error {
	var reply struct {
		Reason string `json:"reason"`
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxErrorBytes)).Decode(&reply) // The status says enough without it.
	reason := printable(reply.Reason)
	switch status := response.StatusCode; {
	case status == http.StatusNotFound && reason == "":
		// RabbitMQ always gives a reason. A proxy that has lost its backend must not pass for a vhost that is gone.
		return c.notRabbitMQ()
	case status == http.StatusNotFound, status == http.StatusUnauthorized && strings.Contains(reason, "virtual host"):
		return errNotFound
	case status == http.StatusUnauthorized && response.Request.Method == http.MethodGet:
		return fail(v1alpha1.ReasonAuthenticationFailed,
			"the management API refuses user %q: check the password, and that the user has the policymaker tag", c.endpoint.username)
	case status >= http.StatusBadRequest && response.Request.Method != http.MethodGet && reason != "":
		return fail(v1alpha1.ReasonBrokerRefused, "%s", reason)
	default:
		return fail(v1alpha1.ReasonBrokerUnreachable, "the management API at %s answers with status %d", c.endpoint, status)
	}
}
