package exporter

import (
	"context"
	"fmt"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/otlp"
)

// A MetricExporter writes one record per metric, keyed by its name, or several
// where the points do not fit in one. It is safe for concurrent use.
type MetricExporter struct{ core *core }

var _ sdkmetric.Exporter = (*MetricExporter)(nil)

// NewMetricExporter checks the options and does not touch the network. The
// caller, or the SDK, must call Shutdown.
func NewMetricExporter(opts ...Option) (*MetricExporter, error) {
	c, err := newCore(otlp.Metrics, fmt.Errorf("%w (%w)", ErrShutdown, sdkmetric.ErrExporterShutdown), opts)
	if err != nil {
		return nil, err
	}
	return &MetricExporter{c}, nil
}

// Temporality returns the SDK's default, which is cumulative.
func (*MetricExporter) Temporality(kind sdkmetric.InstrumentKind) metricdata.Temporality {
	return sdkmetric.DefaultTemporalitySelector(kind)
}

// Aggregation returns the SDK's default, which a view overrides.
func (*MetricExporter) Aggregation(kind sdkmetric.InstrumentKind) sdkmetric.Aggregation {
	return sdkmetric.DefaultAggregationSelector(kind)
}

// Export blocks until Kafka has acknowledged the metrics, or returns why not.
// It neither changes nor keeps them.
func (x *MetricExporter) Export(ctx context.Context, metrics *metricdata.ResourceMetrics) error {
	return x.core.export(ctx, func(e *encoder) { e.metrics(metrics) })
}

// ForceFlush waits until the exports under way have returned, or ctx ends. The
// exporter holds nothing back between exports.
func (x *MetricExporter) ForceFlush(ctx context.Context) error { return x.core.flush(ctx) }

// Shutdown refuses further exports, waits for unacknowledged records until ctx
// or the exporter's timeout ends, and closes the connections. Later calls do nothing.
func (x *MetricExporter) Shutdown(ctx context.Context) error { return x.core.shutdown(ctx) }

func (e *encoder) metrics(rm *metricdata.ResourceMetrics) {
	for _, sm := range rm.ScopeMetrics {
		e.group(rm.Resource, sm.Scope, true, true)
		for _, m := range sm.Metrics {
			item := e.openItem("metric", m.Name)
			e.text(1, m.Name)
			e.text(2, m.Description)
			e.text(3, m.Unit)
			e.closeItem(item, e.aggregation(m.Data))
		}
	}
	e.endGroups()
}

func (e *encoder) aggregation(data metricdata.Aggregation) error {
	switch a := data.(type) {
	case metricdata.Gauge[int64]:
		e.close(points(e, 5, a.DataPoints, numberPoint))
	case metricdata.Gauge[float64]:
		e.close(points(e, 5, a.DataPoints, numberPoint))
	case metricdata.Sum[int64]:
		return e.closeTemporal(points(e, 7, a.DataPoints, numberPoint), a.Temporality, a.IsMonotonic)
	case metricdata.Sum[float64]:
		return e.closeTemporal(points(e, 7, a.DataPoints, numberPoint), a.Temporality, a.IsMonotonic)
	case metricdata.Histogram[int64]:
		return e.closeTemporal(points(e, 9, a.DataPoints, histogramPoint), a.Temporality, false)
	case metricdata.Histogram[float64]:
		return e.closeTemporal(points(e, 9, a.DataPoints, histogramPoint), a.Temporality, false)
	case metricdata.ExponentialHistogram[int64]:
		return e.closeTemporal(points(e, 10, a.DataPoints, exponentialPoint), a.Temporality, false)
	case metricdata.ExponentialHistogram[float64]:
		return e.closeTemporal(points(e, 10, a.DataPoints, exponentialPoint), a.Temporality, false)
	case metricdata.Summary:
		e.close(points(e, 11, a.DataPoints, summaryPoint))
	default:
		return fmt.Errorf("unknown aggregation %T", data)
	}
	return nil
}

// points opens an aggregation and writes its data points.
func points[P any](e *encoder, n protowire.Number, all []P, write func(*wire, *P)) int {
	aggregation := e.open(n)
	for i := range all {
		point := e.open(1)
		write(&e.wire, &all[i])
		e.close(point)
	}
	return aggregation
}

// closeTemporal ends a sum or a histogram.
func (e *encoder) closeTemporal(start int, t metricdata.Temporality, monotonic bool) error {
	defer e.close(start)
	switch t { // the SDK and OTLP number these the other way round
	case metricdata.DeltaTemporality:
		e.varint(2, 1)
	case metricdata.CumulativeTemporality:
		e.varint(2, 2)
	default:
		return fmt.Errorf("unknown temporality %v", t)
	}
	e.varint(3, protowire.EncodeBool(monotonic))
	return nil
}
