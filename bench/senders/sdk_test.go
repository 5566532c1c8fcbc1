package senders_test

import (
	"strings"
	"testing"

	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestGoSDKOverGRPC(t *testing.T) {
	rig, front := start(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+front.GRPCAddr)
	spans, err := otlptracegrpc.New(t.Context())
	must(t, err)
	metrics, err := otlpmetricgrpc.New(t.Context())
	must(t, err)
	logs, err := otlploggrpc.New(t.Context())
	must(t, err)
	deliverOneOfEach(t, rig, spans, metrics, logs)
}

func TestGoSDKOverHTTP(t *testing.T) {
	rig, front := start(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+front.HTTPAddr)
	spans, err := otlptracehttp.New(t.Context())
	must(t, err)
	metrics, err := otlpmetrichttp.New(t.Context())
	must(t, err)
	logs, err := otlploghttp.New(t.Context())
	must(t, err)
	deliverOneOfEach(t, rig, spans, metrics, logs)
}

func deliverOneOfEach(t *testing.T, rig *sinktest.Rig, spans sdktrace.SpanExporter, metrics sdkmetric.Exporter, logs sdklog.Exporter) {
	ctx := t.Context()
	tracers := sdktrace.NewTracerProvider(sdktrace.WithBatcher(spans))
	_, span := tracers.Tracer("shop").Start(ctx, "cart.traces")
	span.End()
	must(t, tracers.ForceFlush(ctx))
	must(t, tracers.Shutdown(ctx))

	meters := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewPeriodicReader(metrics)))
	counter, err := meters.Meter("shop").Int64Counter("cart.metrics")
	must(t, err)
	counter.Add(ctx, 3)
	must(t, meters.Shutdown(ctx))

	loggers := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewBatchProcessor(logs)))
	var record log.Record
	record.SetEventName("cart.logs")
	loggers.Logger("shop").Emit(ctx, record)
	must(t, loggers.Shutdown(ctx))

	// Success means that Kafka has the item, so there is nothing to wait for.
	for _, signal := range convert.Signals {
		got := stored(t, rig, signal)
		if len(got) != 1 || !strings.Contains(got[0], "cart."+signal.String()) {
			t.Errorf("the topic of %s holds %q", signal, got)
		}
	}
}
