package telemetry

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/source"
)

const (
	// succeeded is the outcome of a request that was not refused.
	succeeded = "acknowledged"
	// noSignal is the signal of a request to a path that is not served.
	noSignal = "none"
)

// SourceMetrics are the source's Prometheus metrics, and its log of refusals.
type SourceMetrics struct {
	catalog
	refusals ThrottledLog
	requests *prometheus.CounterVec
	bytes    prometheus.Counter
	latency  prometheus.Histogram
}

// NewSourceMetrics declares the metrics.
func NewSourceMetrics(log *slog.Logger) *SourceMetrics {
	m := &SourceMetrics{catalog: newCatalog(), refusals: ThrottledLog{Logger: cmp.Or(log, slog.New(slog.DiscardHandler))}}
	protocols, outcomes := []string{"grpc", "http"}, slices.Concat([]string{succeeded}, source.Reasons)
	var signals []string
	for _, signal := range otlp.Signals {
		signals = append(signals, signal.String())
	}
	labels := "`protocol`: " + strings.Join(protocols, ", ") + "; `signal`: " + strings.Join(signals, ", ") + ", " + noSignal +
		"; `outcome`: " + strings.Join(outcomes, ", ")
	requests := m.declare("source_requests_total", "counter", labels, "Answers given to senders. The signal is "+noSignal+" for a path that is not served.")
	m.requests = prometheus.NewCounterVec(prometheus.CounterOpts(requests), []string{"protocol", "signal", "outcome"})
	m.Registry.MustRegister(m.requests)
	// Every series exists from the start, so that a first event shows as an increase.
	for _, protocol := range protocols {
		for _, signal := range signals {
			for _, outcome := range outcomes {
				m.requests.WithLabelValues(protocol, signal, outcome)
			}
		}
	}
	m.requests.WithLabelValues("http", noSignal, "bad_request")

	m.bytes = m.counter("source_request_bytes_total", "Bytes of the bodies of acknowledged requests, as they were sent.")
	m.latency = m.histogram("source_ack_latency_seconds", "Time from a request's arrival to Numaflow's last acknowledgement, for requests that succeed.")
	return m
}

// Watch adds the metrics that are read from a source at each scrape. Call it once.
func (m *SourceMetrics) Watch(s *source.Source) {
	m.gauge("source_queued_bytes", "Memory held by requests that have not been answered.", func() float64 { return float64(s.QueuedBytes()) })
	m.gauge("source_pending_messages", "Messages that Numaflow has yet to read.", func() float64 { return float64(s.Pending()) })
	m.gauge("source_connected", "1 if Numaflow is reading from the source, else 0.", oneIf(s.Connected))
}

// Observe counts the answer to a request, and logs a refusal.
func (m *SourceMetrics) Observe(o source.Outcome) {
	signal := noSignal
	if slices.Contains(otlp.Signals[:], o.Signal) {
		signal = o.Signal.String()
	}
	if o.Refusal != nil {
		reason := o.Refusal.Reason
		m.requests.WithLabelValues(o.Protocol, signal, reason).Inc()
		m.refusals.Warn(reason, "a request was refused", "outcome", reason, "cause", o.Refusal.Text, "protocol", o.Protocol, "signal", signal)
		return
	}
	m.requests.WithLabelValues(o.Protocol, signal, succeeded).Inc()
	m.bytes.Add(float64(o.Bytes))
	m.latency.Observe(time.Since(o.Arrived).Seconds())
}
