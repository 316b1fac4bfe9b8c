package vhost

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/topology"
)

// The values of the label operation.
const (
	operationRead  = "read"
	operationWrite = "write"
)

// brokerMetrics counts the calls to each Broker.
type brokerMetrics struct {
	duration *prometheus.HistogramVec
	errors   *prometheus.CounterVec
}

func newBrokerMetrics() brokerMetrics {
	return brokerMetrics{
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "warren_broker_request_duration_seconds", Help: "Time for one reading of RabbitMQ, or one change to it.",
			Buckets: prometheus.ExponentialBuckets(0.002, 2.5, 12),
		}, []string{"namespace", "name", "operation"}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "warren_broker_errors_total", Help: "Readings of RabbitMQ and changes to it that failed.",
		}, []string{"namespace", "name", "reason"}),
	}
}

func (m brokerMetrics) forget(name types.NamespacedName) {
	labels := prometheus.Labels{"namespace": name.Namespace, "name": name.Name}
	m.duration.DeletePartialMatch(labels)
	m.errors.DeletePartialMatch(labels)
}

// observe counts one call, unless the Broker is gone and its series with it.
func (s *site) observe(operation string, began time.Time, err error) {
	s.pool.mutex.Lock()
	defer s.pool.mutex.Unlock()
	if s.ctx.Err() != nil {
		return
	}
	metrics := s.pool.metrics
	metrics.duration.WithLabelValues(s.name.Namespace, s.name.Name, operation).Observe(time.Since(began).Seconds())
	if err != nil {
		metrics.errors.WithLabelValues(s.name.Namespace, s.name.Name, broker.ReasonOf(err)).Inc()
	}
}

// Collectors gives the Pool's metrics. Workers count messages at each poll only once this has been called, before Start.
func (p *Pool) Collectors() []prometheus.Collector {
	p.countMessages = true
	return []prometheus.Collector{p.metrics.duration, p.metrics.errors}
}

// Usage gives the counts of a vhost's queues at the last poll. It is nil while they are unknown, and must not be changed.
func (p *Pool) Usage(key Key) map[string]topology.Usage {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if site := p.sites[key.Broker]; site != nil && site.link != nil && site.workers[key.Vhost] != nil {
		return site.workers[key.Vhost].usage
	}
	return nil
}

func (w *worker) publishUsage(usage map[string]topology.Usage) {
	w.site.pool.mutex.Lock()
	defer w.site.pool.mutex.Unlock()
	w.usage = usage
}
