package senders_test

import (
	"slices"
	"testing"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/exporter/otlpexporter"
	"go.opentelemetry.io/collector/exporter/otlphttpexporter"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestCollectorExporters(t *testing.T) {
	cases := map[string]struct {
		overGRPC bool
		settings map[string]any
	}{
		"gRPC by default":  {true, map[string]any{}},
		"gRPC with zstd":   {true, map[string]any{"compression": "zstd"}},
		"gRPC with snappy": {true, map[string]any{"compression": "snappy"}},
		"HTTP by default":  {false, map[string]any{}},
		"HTTP with zstd":   {false, map[string]any{"compression": "zstd"}},
		"HTTP with snappy": {false, map[string]any{"compression": "snappy"}},
		"HTTP with JSON":   {false, map[string]any{"encoding": "json"}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			rig, front := start(t)
			factory := otlphttpexporter.NewFactory()
			c.settings["endpoint"] = "http://" + front.HTTPAddr
			if c.overGRPC {
				factory = otlpexporter.NewFactory()
				c.settings["endpoint"], c.settings["tls"] = front.GRPCAddr, map[string]any{"insecure": true}
			}
			cfg := factory.CreateDefaultConfig()
			must(t, confmap.NewFromStringMap(c.settings).Unmarshal(cfg))
			for _, signal := range convert.Signals {
				sent := export(t, factory, cfg, signal, otlptest.Protobuf(otlptest.Workload(signal, 1, 200)))
				want, err := otlptest.Leaves(signal, sent)
				must(t, err)
				slices.Sort(want)
				if got := stored(t, rig, signal); len(want) == 0 || !slices.Equal(got, want) {
					t.Errorf("%s: the %d items in Kafka differ from the %d that were sent", signal, len(got), len(want))
				}
			}
		})
	}
}

// export passes a request through a new exporter, whose shutdown empties its queue.
// It returns the request as the Collector's own types hold it.
func export(t *testing.T, factory exporter.Factory, cfg component.Config, signal convert.Signal, request []byte) (sent []byte) {
	t.Helper()
	ctx, settings := t.Context(), exportertest.NewNopSettings(factory.Type())
	run := func(c component.Component, consume func() error) {
		must(t, c.Start(ctx, componenttest.NewNopHost()))
		must(t, consume())
		must(t, c.Shutdown(ctx))
	}
	switch signal {
	case convert.Traces:
		data, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(request)
		must(t, err)
		e, err := factory.CreateTraces(ctx, settings, cfg)
		must(t, err)
		run(e, func() error { return e.ConsumeTraces(ctx, data) })
	case convert.Metrics:
		data, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(request)
		must(t, err)
		// These types cannot tell some absent messages from empty ones.
		request, err = new(pmetric.ProtoMarshaler).MarshalMetrics(data)
		must(t, err)
		e, err := factory.CreateMetrics(ctx, settings, cfg)
		must(t, err)
		run(e, func() error { return e.ConsumeMetrics(ctx, data) })
	default:
		data, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(request)
		must(t, err)
		e, err := factory.CreateLogs(ctx, settings, cfg)
		must(t, err)
		run(e, func() error { return e.ConsumeLogs(ctx, data) })
	}
	return request
}
