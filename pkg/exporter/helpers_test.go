package exporter_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/exporter"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

// telemetry is one export of each signal.
type telemetry struct {
	spans   []sdktrace.ReadOnlySpan
	metrics *metricdata.ResourceMetrics
	logs    []sdklog.Record
}

// exporters is one exporter of each signal.
type exporters struct {
	spans   sdktrace.SpanExporter
	metrics interface {
		Export(context.Context, *metricdata.ResourceMetrics) error
		Shutdown(context.Context) error
	}
	logs sdklog.Exporter
}

func (x exporters) export(ctx context.Context, signal convert.Signal, data telemetry) error {
	switch signal {
	case convert.Traces:
		return x.spans.ExportSpans(ctx, data.spans)
	case convert.Metrics:
		return x.metrics.Export(ctx, data.metrics)
	}
	return x.logs.Export(ctx, data.logs)
}

func (x exporters) shutdown(ctx context.Context) []error {
	return []error{x.spans.Shutdown(ctx), x.metrics.Shutdown(ctx), x.logs.Shutdown(ctx)}
}

func ours(t testing.TB, rig *sinktest.Rig, opts ...exporter.Option) exporters {
	t.Helper()
	opts = append([]exporter.Option{exporter.WithBrokers(rig.Brokers...)}, opts...)
	spans, err := exporter.NewTraceExporter(opts...)
	must(t, err)
	metrics, err := exporter.NewMetricExporter(opts...)
	must(t, err)
	logs, err := exporter.NewLogExporter(opts...)
	must(t, err)
	x := exporters{spans, metrics, logs}
	t.Cleanup(func() { x.shutdown(t.Context()) }) // which has ended, so nothing is waited for
	return x
}

// inProcess is an HTTP transport that hands over each request's body.
type inProcess func(body io.Reader) error

func (take inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := take(r.Body); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, r.Body.Close()
}

func official(t testing.TB, take inProcess) exporters {
	t.Helper()
	client := &http.Client{Transport: take}
	spans, err := otlptracehttp.New(t.Context(), otlptracehttp.WithHTTPClient(client))
	must(t, err)
	metrics, err := otlpmetrichttp.New(t.Context(), otlpmetrichttp.WithHTTPClient(client))
	must(t, err)
	logs, err := otlploghttp.New(t.Context(), otlploghttp.WithHTTPClient(client))
	must(t, err)
	return exporters{spans, metrics, logs}
}
