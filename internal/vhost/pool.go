// Package vhost runs one worker for each Broker and vhost. A worker pulls the
// whole wanted state, reads the vhost, writes the difference and keeps an
// outcome for each object. Nothing that calls into this package waits on a broker.
package vhost

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/topology"
)

// Key names one vhost of one Broker.
type Key struct {
	Broker types.NamespacedName
	Vhost  string
}

// Leadership tells whether this process is the one that may change a broker.
type Leadership interface {
	// HasLedSince reports whether its renewals of the Lease have had no gap since start. It does no I/O.
	HasLedSince(start time.Time) bool
	// HoldsLease reads the Lease, which someone may have ended early.
	HoldsLease(ctx context.Context) bool
}

// Cluster is what the workers need of Kubernetes.
type Cluster interface {
	Leadership
	// Desired gives all that the objects ask of a vhost, from synced caches.
	Desired(ctx context.Context, key Key) (*topology.Desired, error)
	// Unchanged reads an object uncached, and reports whether it is still at the generation in ref.
	Unchanged(ctx context.Context, ref topology.Ref) (bool, error)
	// Wake has an object reconciled, because its outcome has changed.
	Wake(ref topology.Ref)
	// WakeLater is Wake behind all other work.
	WakeLater(ref topology.Ref)
	// WakeBroker has a Broker reconciled, because its health has changed.
	WakeBroker(name types.NamespacedName)
	// Applied tells of a step that was carried out for an object.
	Applied(cause topology.Cause, step *topology.Step)
}

// Settings is how to work with one Broker.
type Settings struct {
	Endpoint     broker.Endpoint
	DefaultVhost string
	Owner        string
	PollInterval time.Duration
	// Revision changes whenever any of the above does.
	Revision string
}

// Pool holds the workers of all Brokers. It is a Runnable of the manager, and so runs on the leader alone.
type Pool struct {
	cluster       Cluster
	log           logr.Logger
	ctx           context.Context
	stop          context.CancelFunc
	running       sync.WaitGroup
	metrics       brokerMetrics
	countMessages bool

	// mutex guards sites and all that is in them. It is never held across I/O.
	mutex sync.Mutex
	sites map[types.NamespacedName]*site
}

// NewPool returns a Pool without workers.
func NewPool(cluster Cluster, log logr.Logger) *Pool {
	ctx, stop := context.WithCancel(context.Background())
	return &Pool{cluster: cluster, log: log, ctx: ctx, stop: stop, metrics: newBrokerMetrics(), sites: map[types.NamespacedName]*site{}}
}

// Start blocks until ctx ends, and then stops every worker.
func (p *Pool) Start(ctx context.Context) error {
	<-ctx.Done()
	p.mutex.Lock()
	p.stop()
	p.mutex.Unlock()
	p.running.Wait()
	return nil
}

// spawn runs a goroutine that Start waits for. The caller holds the mutex.
func (p *Pool) spawn(run func()) {
	if p.ctx.Err() == nil {
		p.running.Go(run)
	}
}

// Poke has the vhost's worker plan again soon, and starts it if need be.
func (p *Pool) Poke(key Key) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.site(key.Broker).poke(key.Vhost)
}

// Outcome returns the latest outcome for exactly this generation of this object.
func (p *Pool) Outcome(key Key, ref topology.Ref) (topology.Outcome, bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	site := p.sites[key.Broker]
	if site == nil || site.workers[key.Vhost] == nil {
		return topology.Outcome{}, false
	}
	outcome := site.workers[key.Vhost].outcomes[ref.UID]
	return outcome, outcome.Ref == ref
}

// Link returns the way to a Broker while it is healthy, and nil otherwise.
func (p *Pool) Link(name types.NamespacedName) *Link {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if site := p.sites[name]; site != nil {
		return site.link
	}
	return nil
}

// Connect puts settings into effect for a Broker. It returns the Broker's health, or nil until that is known.
func (p *Pool) Connect(name types.NamespacedName, settings Settings) *Health {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	site := p.site(name)
	if site.revision != settings.Revision {
		site.connect(settings)
	}
	return site.health
}

// Disconnect stops all work on a Broker whose Secret cannot be used. Its workers keep what they remember.
func (p *Pool) Disconnect(name types.NamespacedName) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.site(name).disconnect()
}

// Remove ends the workers of a Broker that is gone.
func (p *Pool) Remove(name types.NamespacedName) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if site := p.sites[name]; site != nil {
		site.disconnect()
		site.stop()
		delete(p.sites, name)
		p.metrics.forget(name)
	}
}
