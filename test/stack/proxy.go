package stack

import (
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// Proxy stands between one client and the broker, so that a test can make the
// broker fail for that client alone. Clients dial its Endpoint.
type Proxy struct {
	Endpoint

	amqpUpstream string
	counter      *httptest.Server
	links        []*toxiproxy.Proxy

	mutex    sync.Mutex
	requests map[string]int
}

// NewProxy starts a proxy for AMQP and management. The caller closes it.
func (r *RabbitMQ) NewProxy() (*Proxy, error) {
	p := &Proxy{amqpUpstream: Address(r.Plain.AMQPPort), requests: map[string]int{}}
	if err := ReservePorts(&p.AMQPPort, &p.ManagementPort); err != nil {
		return nil, err
	}
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: Address(r.Plain.ManagementPort)})
	// A reused connection that the broker has just closed would be a fault that no test asked for.
	forward.Transport = &http.Transport{DisableKeepAlives: true}
	forward.ErrorLog = log.New(io.Discard, "", 0)
	p.counter = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		p.mutex.Lock()
		p.requests[request.Method]++
		p.mutex.Unlock()
		forward.ServeHTTP(w, request)
	}))
	if err := p.Restore(); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Cut drops every connection and refuses new ones, as a stopped broker does.
func (p *Proxy) Cut() {
	for _, link := range p.links {
		link.Stop()
	}
	p.links = nil
}

// Silence keeps connections open and accepts new ones, but lets no byte through.
func (p *Proxy) Silence() error {
	var errs []error
	for _, link := range p.links {
		for _, stream := range []string{"upstream", "downstream"} {
			toxic := fmt.Sprintf(`{"type": "timeout", "stream": %q, "attributes": {"timeout": 0}}`, stream)
			_, err := link.Toxics.AddToxicJson(strings.NewReader(toxic))
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Restore ends a cut or a silence. Open connections are dropped, since they have lost bytes.
func (p *Proxy) Restore() error {
	p.Cut()
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	p.links = []*toxiproxy.Proxy{
		toxiproxy.NewProxy(server, "amqp", Address(p.AMQPPort), p.amqpUpstream),
		toxiproxy.NewProxy(server, "management", Address(p.ManagementPort), p.counter.Listener.Addr().String()),
	}
	return errors.Join(p.links[0].Start(), p.links[1].Start())
}

// Requests counts the management requests that have passed, by HTTP method.
func (p *Proxy) Requests() map[string]int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return maps.Clone(p.requests)
}

// Close stops the proxy.
func (p *Proxy) Close() {
	p.Cut()
	p.counter.Close()
}
