package telemetry

import (
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

// A catalog is one process's metrics, and their table in the docs.
type catalog struct {
	Registry *prometheus.Registry
	table    *strings.Builder
}

func newCatalog() catalog {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return catalog{registry, new(strings.Builder)}
}

// Table returns the declarations as Markdown, for the docs.
func (m *catalog) Table() string {
	return "| Metric | Type | Labels | Meaning |\n| --- | --- | --- | --- |\n" + m.table.String()
}

// declare adds a metric to the table in the docs, and returns its name and help.
func (m *catalog) declare(name, kind, labels, help string) prometheus.Opts {
	fmt.Fprintf(m.table, "| `otelsink_%s` | %s | %s | %s |\n", name, kind, labels, help)
	return prometheus.Opts{Name: "otelsink_" + name, Help: help}
}

func (m *catalog) counter(name, help string) prometheus.Counter {
	c := prometheus.NewCounter(prometheus.CounterOpts(m.declare(name, "counter", "", help)))
	m.Registry.MustRegister(c)
	return c
}

func (m *catalog) gauge(name, help string, read func() float64) {
	m.Registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts(m.declare(name, "gauge", "", help)), read))
}

// histogram registers a histogram of seconds.
func (m *catalog) histogram(name, help string) prometheus.Histogram {
	declared := m.declare(name, "histogram", "", help)
	h := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: declared.Name, Help: declared.Help, Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30},
	})
	m.Registry.MustRegister(h)
	return h
}

// oneIf makes a gauge's reading of a condition.
func oneIf(holds func() bool) func() float64 {
	return func() float64 {
		if holds() {
			return 1
		}
		return 0
	}
}
