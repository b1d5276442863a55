// Package metrics exposes a node to Prometheus.
//
// The issuer knows nothing of Prometheus: it keeps plain counters, which are
// read here when a scrape arrives. Only latency and refusals are recorded by the
// front doors as they go. No label takes its value from a request, and names of
// sequences and namespaces appear only for the few nearest exhaustion, so the
// number of series is bounded whatever callers do.
package metrics

import (
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/issuer"
)

// latencyBuckets span an ID from memory, a forward, a commit and an election.
var latencyBuckets = []float64{25e-6, 100e-6, 250e-6, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 5}

// Metrics is one node's registry.
type Metrics struct {
	latency  *prometheus.HistogramVec
	refusals *prometheus.CounterVec
	handler  http.Handler
}

// New returns the metrics of the node that source belongs to.
func New(source *issuer.Issuer, version string) *Metrics {
	m := &Metrics{
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "raftid_call_duration_seconds",
			Help:    "Time taken to answer a call, by front door and call.",
			Buckets: latencyBuckets,
		}, []string{"door", "call"}),
		refusals: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "raftid_refusals_total",
			Help: "Calls that failed, by front door and error code.",
		}, []string{"door", "code"}),
	}
	// increase() misses the first rise of a series that was absent before, and
	// the alerts on these codes must not.
	for _, door := range []string{"http", "redis"} {
		for _, code := range []api.Code{api.Unavailable, api.Exhausted, api.Internal} {
			m.refusals.WithLabelValues(door, string(code))
		}
	}
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name:        "raftid_build_info",
		Help:        "Always 1; the labels describe the binary.",
		ConstLabels: prometheus.Labels{"version": version, "go_version": runtime.Version()},
	})
	build.Set(1)

	registry := prometheus.NewRegistry()
	registry.MustRegister(m.latency, m.refusals, build, nodeCollector{source},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

// Handler serves the metrics. It checks no token.
func (m *Metrics) Handler() http.Handler { return m.handler }

// Observer returns where one kind of call records its latency, in seconds.
// Looking it up costs more than observing, so fetch it once.
func (m *Metrics) Observer(door, call string) prometheus.Observer {
	return m.latency.WithLabelValues(door, call)
}

// Refused counts a failed call.
func (m *Metrics) Refused(door string, code api.Code) {
	m.refusals.WithLabelValues(door, string(code)).Inc()
}
