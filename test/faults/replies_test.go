package faults_test

import (
	"bytes"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"

	"github.com/warren-operator/warren/test/stack"
)

// reply is the broker's answer to a GET, on its way to the operator.
type reply struct {
	// list is what was listed, such as "queues". It is empty for a request about one thing.
	list  string
	query url.Values
	// earlier is the last answer to the same request from before the distortion began, if there was one.
	earlier []byte

	status int
	body   io.Reader
}

func (r *reply) say(status int, body string) { r.status, r.body = status, strings.NewReader(body) }

// distorter is a proxy that can change what the real broker's management API answers. Writes and AMQP pass untouched.
type distorter struct {
	stack.Endpoint

	mutex   sync.Mutex
	distort func(*reply)
	earlier map[string][]byte
	// changed counts the replies that were distorted.
	changed int
}

func newDistorter(broker stack.Endpoint) *distorter {
	d := &distorter{Endpoint: broker, earlier: map[string][]byte{}}
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(broker.ManagementURL())))
	forward.Transport, forward.ErrorLog = &http.Transport{DisableKeepAlives: true}, log.New(io.Discard, "", 0)
	forward.ModifyResponse = d.modify
	server := httptest.NewServer(forward)
	DeferCleanup(server.Close)
	d.ManagementPort = server.Listener.Addr().(*net.TCPAddr).Port
	return d
}

// set begins a distortion. nil ends it.
func (d *distorter) set(distort func(*reply)) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.distort = distort
}

func (d *distorter) changedReplies() int {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.changed
}

func (d *distorter) modify(response *http.Response) error {
	if response.Request.Method != http.MethodGet {
		return nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	address, faithful := response.Request.URL, bytes.NewReader(body)

	d.mutex.Lock()
	defer d.mutex.Unlock()
	r := &reply{query: address.Query(), earlier: d.earlier[address.RequestURI()], status: response.StatusCode, body: faithful}
	if segments := strings.Split(strings.TrimPrefix(address.Path, "/api/"), "/"); len(segments) == 2 {
		r.list = segments[0]
	}
	if d.distort == nil {
		d.earlier[address.RequestURI()] = body
	} else if d.distort(r); r.body != faithful {
		d.changed++
	}
	response.StatusCode, response.Body, response.ContentLength = r.status, io.NopCloser(r.body), -1
	response.Header.Del("Content-Length")
	return err
}
