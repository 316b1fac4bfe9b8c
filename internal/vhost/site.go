package vhost

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
)

const (
	// probeTimeout is how long a silent broker counts as healthy.
	probeTimeout = 10 * time.Second
	// retryInterval is the longest wait before something that failed is tried again.
	retryInterval = 2 * time.Second
)

// Health is the result of the latest look at a Broker.
type Health struct {
	Info broker.Info
	// Reason and Message are empty while the Broker is healthy.
	Reason, Message string
}

// Link is the way to a healthy Broker under one revision of its settings.
type Link struct {
	Settings
	Client *broker.Client
	Info   broker.Info
	// ctx ends when the Broker fails or its settings change.
	ctx context.Context
	cut context.CancelFunc
}

// site is one Broker with its workers. The Pool's mutex guards it.
type site struct {
	pool *Pool
	name types.NamespacedName
	ctx  context.Context
	stop context.CancelFunc

	revision    string
	stopProbing context.CancelFunc
	health      *Health
	link        *Link
	workers     map[string]*worker
}

func (p *Pool) site(name types.NamespacedName) *site {
	if p.sites[name] == nil {
		ctx, stop := context.WithCancel(p.ctx)
		p.sites[name] = &site{pool: p, name: name, ctx: ctx, stop: stop, stopProbing: func() {}, workers: map[string]*worker{}}
	}
	return p.sites[name]
}

func (s *site) poke(vhost string) {
	if s.workers[vhost] == nil {
		s.workers[vhost] = newWorker(s, vhost)
		s.pool.spawn(s.workers[vhost].run)
	}
	s.workers[vhost].poke()
}

func (s *site) connect(settings Settings) {
	s.disconnect()
	ctx, stop := context.WithCancel(s.ctx)
	s.revision, s.stopProbing = settings.Revision, stop
	s.pool.spawn(func() { s.probeUntil(ctx, settings) })
}

func (s *site) disconnect() {
	s.stopProbing()
	s.revision, s.health = "", nil
	s.setLink(nil)
}

// setLink ends the work on the old link. What was read through it is no longer vouched for.
func (s *site) setLink(link *Link) {
	if s.link != nil {
		s.link.cut()
	}
	s.link = link
	for _, worker := range s.workers {
		clear(worker.outcomes)
		worker.poke()
	}
}

// probeUntil looks at the Broker once a poll.
func (s *site) probeUntil(ctx context.Context, settings Settings) {
	client := broker.NewClient(settings.Endpoint)
	defer client.Close()
	for healthy := false; ; {
		began := time.Now()
		info, vhosts, err := probe(ctx, client, settings, !healthy)
		if ctx.Err() != nil {
			return
		}
		s.observe(operationRead, began, err)
		healthy = err == nil
		health, wait := Health{Info: info}, settings.PollInterval
		if !healthy {
			health.Reason, health.Message, wait = broker.ReasonOf(err), err.Error(), min(wait, retryInterval)
		}
		s.report(ctx, health, &Link{Settings: settings, Client: client, Info: info}, vhosts)
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// probe reads the version. A thorough one also tries AMQP, and finds the vhosts whose policies may need tidying.
func probe(ctx context.Context, client *broker.Client, settings Settings, thorough bool) (broker.Info, []string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	info, err := client.Info(ctx)
	if err != nil || !thorough {
		return info, nil, err
	}
	connection, err := client.Dial(ctx, settings.DefaultVhost, "warren probe")
	if err == nil {
		connection.Close()
	} else if broker.ReasonOf(err) != v1alpha1.ReasonVhostNotFound { // Objects may name other vhosts.
		return info, nil, err
	}
	vhosts, err := client.VhostsWithPolicies(ctx, settings.Owner)
	return info, vhosts, err
}

func (s *site) report(ctx context.Context, health Health, link *Link, vhosts []string) {
	s.pool.mutex.Lock()
	defer s.pool.mutex.Unlock()
	if ctx.Err() != nil || s.health != nil && *s.health == health {
		return
	}
	wasHealthy := s.link != nil
	s.health = &health
	switch {
	case health.Reason != "":
		s.setLink(nil)
	case wasHealthy:
		// Only the node that answered has changed, as in a rolling upgrade. Work in progress goes on.
		link.ctx, link.cut = s.link.ctx, s.link.cut
		s.link = link
	default:
		link.ctx, link.cut = context.WithCancel(ctx)
		s.setLink(link)
	}
	for _, vhost := range vhosts {
		s.poke(vhost)
	}
	s.pool.cluster.WakeBroker(s.name)
}
