package telemetry

import (
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/ledger"
	"github.com/otelsink/otelsink/internal/otlp"
)

// An outcome is what became of a message. It is a label of messages_total.
type outcome int

const (
	written outcome = iota
	deadLettered
	dropped
	fallback
	failed
)

var outcomeNames = [...]string{"written", "dead_lettered", "dropped", "fallback", "failed"}

// Metrics are the sink's Prometheus metrics. Every label has a fixed set of
// values, and every series exists from the start, so that a first event shows
// as an increase.
type Metrics struct {
	catalog

	messages              [len(outcomeNames)]prometheus.Counter
	records, items, bytes map[otlp.Signal]prometheus.Counter
	deadLetters, dropped  map[otlp.Reason]prometheus.Counter
	repairs, retries      prometheus.Counter
	unknown, uncertain    prometheus.Counter
	rules                 []string
	applied, ruleFailures map[string]prometheus.Counter
	latency               prometheus.Histogram
	lastSuccess           prometheus.Gauge
}

// NewMetrics declares the metrics, given the names of the rules in their order.
func NewMetrics(version string, rules []string) *Metrics {
	m := &Metrics{catalog: newCatalog(), rules: rules}

	messages := counters(m, "messages_total", "outcome", outcomeNames[:],
		"Answers given to Numaflow. A message counts as dead_lettered or dropped if any part of it was, and as failed on each try that fails.")
	for i, name := range outcomeNames {
		m.messages[i] = messages[name]
	}
	m.records = counters(m, "records_total", "signal", otlp.Signals[:], "Records that Kafka has acknowledged.")
	m.items = counters(m, "items_total", "signal", otlp.Signals[:], "Spans, metrics and logs in those records. In the table layout each data point is one.")
	m.bytes = counters(m, "record_bytes_total", "signal", otlp.Signals[:], "Bytes of those records' keys and values, before compression.")
	m.deadLetters = counters(m, "dead_letters_total", "reason", delivery.Reasons, "Dead letters that Kafka has acknowledged in full.")
	m.dropped = counters(m, "dropped_total", "reason", delivery.Reasons, "Payloads and items discarded because ON_INVALID is drop, or left out of their dead letters because DEAD_LETTER_PAYLOADS is omit.")
	m.applied = counters(m, "rule_items_total", "rule", rules,
		"Spans, logs and data points that a rule dropped or changed. A message counts once, however often it is tried.")
	m.ruleFailures = counters(m, "rule_condition_failures_total", "rule", rules,
		"Those on which a rule's condition failed. The rule then drops nothing, and redacts.")
	m.repairs = m.counter("repairs_total", "Values that were not as OTLP prescribes and were read all the same, such as invalid UTF-8 or a short trace ID.")
	m.unknown = m.counter("unknown_fields_total", "Fields that OTLP does not have, which were left out of the records.")
	m.retries = m.counter("retries_total", "Messages that Numaflow sent again after a Failure.")
	m.uncertain = m.counter("uncertain_records_total", "Records that may be in Kafka twice, because the outcome of a write could not be learned.")

	m.latency = m.histogram("ack_latency_seconds", "Time from a message's arrival to Kafka's last acknowledgement, for tries that succeed.")
	m.lastSuccess = prometheus.NewGauge(prometheus.GaugeOpts(m.declare("last_success_timestamp_seconds", "gauge", "",
		"Unix time of the last batch in which a message succeeded on Kafka's acknowledgement; 0 before the first.")))
	info := prometheus.NewGaugeVec(prometheus.GaugeOpts(m.declare("build_info", "gauge", "`version`", "Always 1.")), []string{"version"})
	info.WithLabelValues(version).Set(1)
	m.Registry.MustRegister(m.lastSuccess, info)
	return m
}

// Watch adds the metrics that are read from a writer at each scrape. Call it once.
func (m *Metrics) Watch(s *delivery.Writer) {
	forgotten := m.declare("forgotten_messages_total", "counter", "",
		"Messages whose progress was forgotten before their batch settled. Each is written in full if it comes again.")
	m.Registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts(forgotten), func() float64 { return float64(s.Forgotten()) }))
	m.gauge("buffered_bytes", "Memory held by records that are waiting for Kafka.", func() float64 { return float64(s.BufferedBytes()) })
}

// WatchDeadLetters adds the outcome of the latest probe of the dead-letter topic.
func (m *Metrics) WatchDeadLetters(writable func() bool) {
	m.gauge("dead_letters_writable", "1 if the latest probe found that dead letters can be written, else 0. Absent if ON_INVALID is drop.", oneIf(writable))
}

// counters registers a counter with one label, and returns the series of each value.
func counters[T comparable](m *Metrics, name, label string, values []T, help string) map[T]prometheus.Counter {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = fmt.Sprint(v)
	}
	labels := "`" + label + "`"
	if len(texts) > 0 {
		labels += ": " + strings.Join(texts, ", ")
	}
	vec := prometheus.NewCounterVec(prometheus.CounterOpts(m.declare(name, "counter", labels, help)), []string{label})
	m.Registry.MustRegister(vec)
	series := make(map[T]prometheus.Counter, len(values))
	for i, v := range values {
		series[v] = vec.WithLabelValues(texts[i])
	}
	return series
}

// Retried counts a message that Numaflow has sent before.
func (m *Metrics) Retried() { m.retries.Inc() }

// Answered counts a batch's results.
func (m *Metrics) Answered(results []*delivery.Result) {
	var sum ledger.Tally
	var outcomes [len(outcomeNames)]int
	acknowledged := false
	for _, r := range results {
		outcomes[outcomeOf(r)]++
		sum.Add(&r.Tally)
		if r.Outcome == delivery.Delivered && (r.Records > 0 || r.Progress()) {
			m.latency.Observe(r.Waited.Seconds())
			acknowledged = true
		}
	}
	if acknowledged {
		m.lastSuccess.Set(float64(time.Now().UnixMilli()) / 1000)
	}
	for i, n := range outcomes {
		m.messages[i].Add(float64(n))
	}
	for _, s := range otlp.Signals {
		m.records[s].Add(float64(sum.Written[s].Records))
		m.items[s].Add(float64(sum.Written[s].Items))
		m.bytes[s].Add(float64(sum.Written[s].Bytes))
	}
	for _, reason := range delivery.Reasons {
		m.deadLetters[reason].Add(float64(sum.DeadLetters[reason]))
		m.dropped[reason].Add(float64(sum.Dropped[reason]))
	}
	for i, count := range sum.Rules {
		m.applied[m.rules[i]].Add(float64(count.Applied))
		m.ruleFailures[m.rules[i]].Add(float64(count.Failed))
	}
	m.repairs.Add(float64(sum.Repairs))
	m.unknown.Add(float64(sum.Unknown))
	m.uncertain.Add(float64(sum.Uncertain))
}

func outcomeOf(r *delivery.Result) outcome {
	switch {
	case r.Outcome == delivery.Failed:
		return failed
	case r.Outcome == delivery.Returned:
		return fallback
	case r.Rejection == nil:
		return written
	case r.Rejection.Dropped || r.Rejection.Omitted:
		return dropped
	}
	return deadLettered
}
