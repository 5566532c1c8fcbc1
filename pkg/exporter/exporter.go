// Package exporter provides OpenTelemetry Go SDK exporters that write one Kafka
// record per span, metric or log: the records that the sink writes, without
// Numaflow.
//
// An export blocks until Kafka has acknowledged it, or returns the cause. An
// item that cannot be written is reported in the error, and its siblings are
// written. No environment variable is read.
package exporter

import (
	"context"
	"fmt"

	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/sdkexport"
)

// ErrShutdown is wrapped into the error of an export that comes after Shutdown,
// or that Shutdown cut short. For metrics and logs, so is the SDK's own
// ErrExporterShutdown.
var ErrShutdown = sdkexport.ErrShutdown

// ErrDropped is wrapped into the error of an export with items that can never
// be written, such as one too large for the topic.
var ErrDropped = sdkexport.ErrDropped

func newCore(signal otlp.Signal, errShutdown error, opts []Option) (*sdkexport.Exporter, error) {
	cfg, err := newConfig(signal, opts)
	if err != nil {
		return nil, fmt.Errorf("%s exporter: %w", signal, err)
	}
	return sdkexport.New(signal, errShutdown, cfg)
}

// A TraceExporter writes one record per span, and keeps each trace on one
// partition. It is safe for concurrent use.
type TraceExporter struct{ core *sdkexport.Exporter }

var _ sdktrace.SpanExporter = (*TraceExporter)(nil)

// NewTraceExporter checks the options and does not touch the network. The
// caller, or the SDK, must call Shutdown.
func NewTraceExporter(opts ...Option) (*TraceExporter, error) {
	c, err := newCore(otlp.Traces, ErrShutdown, opts)
	if err != nil {
		return nil, err
	}
	return &TraceExporter{c}, nil
}

// ExportSpans blocks until Kafka has acknowledged the spans, or returns why not.
func (x *TraceExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	return x.core.ExportSpans(ctx, spans)
}

// ForceFlush waits until the exports under way have returned, or ctx ends. The
// exporter holds nothing back between exports.
func (x *TraceExporter) ForceFlush(ctx context.Context) error { return x.core.Flush(ctx) }

// Shutdown refuses further exports, waits for unacknowledged records until ctx
// or the exporter's timeout ends, and closes the connections. Later calls do nothing.
func (x *TraceExporter) Shutdown(ctx context.Context) error { return x.core.Shutdown(ctx) }

// A MetricExporter writes one record per metric, keyed by its name, or several
// where the points do not fit in one. It is safe for concurrent use.
type MetricExporter struct{ core *sdkexport.Exporter }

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
	return x.core.Export(ctx, func(e *sdkexport.Encoder) { e.Metrics(metrics) })
}

// ForceFlush waits until the exports under way have returned, or ctx ends. The
// exporter holds nothing back between exports.
func (x *MetricExporter) ForceFlush(ctx context.Context) error { return x.core.Flush(ctx) }

// Shutdown refuses further exports, waits for unacknowledged records until ctx
// or the exporter's timeout ends, and closes the connections. Later calls do nothing.
func (x *MetricExporter) Shutdown(ctx context.Context) error { return x.core.Shutdown(ctx) }

// A LogExporter writes one record per log, without a key. It is safe for
// concurrent use.
type LogExporter struct{ core *sdkexport.Exporter }

var _ sdklog.Exporter = (*LogExporter)(nil)

// NewLogExporter checks the options and does not touch the network. The
// caller, or the SDK, must call Shutdown.
func NewLogExporter(opts ...Option) (*LogExporter, error) {
	c, err := newCore(otlp.Logs, fmt.Errorf("%w (%w)", ErrShutdown, sdklog.ErrExporterShutdown), opts)
	if err != nil {
		return nil, err
	}
	return &LogExporter{c}, nil
}

// Export blocks until Kafka has acknowledged the logs, or returns why not. It
// neither changes nor keeps them.
func (x *LogExporter) Export(ctx context.Context, records []sdklog.Record) error {
	return x.core.Export(ctx, func(e *sdkexport.Encoder) { e.Logs(records) })
}

// ForceFlush waits until the exports under way have returned, or ctx ends. The
// exporter holds nothing back between exports.
func (x *LogExporter) ForceFlush(ctx context.Context) error { return x.core.Flush(ctx) }

// Shutdown refuses further exports, waits for unacknowledged records until ctx
// or the exporter's timeout ends, and closes the connections. Later calls do nothing.
func (x *LogExporter) Shutdown(ctx context.Context) error { return x.core.Shutdown(ctx) }
