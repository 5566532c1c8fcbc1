package telemetry

import (
	"log/slog"
	"strings"
	"testing"
)

func tracingWith(name, value string) (tracing Tracing, warned bool) {
	var log strings.Builder
	env := map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4317", name: value}
	tracing = TracingFromEnv(func(name string) string { return env[name] }, slog.New(slog.NewTextHandler(&log, nil)))
	return tracing, strings.Contains(log.String(), name)
}

func TestExporterList(t *testing.T) {
	type result struct{ export, warned bool }
	for value, want := range map[string]result{
		"":              {export: true},
		" OTLP , otlp,": {export: true},
		"console,otlp":  {export: true, warned: true},
		"zipkin":        {export: true, warned: true},
		"None":          {},
		"otlp, none":    {},
		"none,console":  {warned: true},
	} {
		tracing, warned := tracingWith("OTEL_TRACES_EXPORTER", value)
		if got := (result{tracing.export, warned}); got != want {
			t.Errorf("%q: got %+v, want %+v", value, got, want)
		}
	}
}

func TestPropagatorList(t *testing.T) {
	type result struct{ w3c, b3, warned bool }
	for value, want := range map[string]result{
		"":                          {w3c: true, b3: true},
		" , ":                       {w3c: true, b3: true},
		"xray":                      {w3c: true, b3: true, warned: true},
		"tracecontext,baggage,xray": {w3c: true, warned: true},
		"B3, TraceContext ,b3":      {w3c: true, b3: true},
		"b3":                        {b3: true},
		"b3multi":                   {b3: true},
		"baggage":                   {},
		"none":                      {},
		"tracecontext,none":         {},
	} {
		tracing, warned := tracingWith("OTEL_PROPAGATORS", value)
		if got := (result{!tracing.IgnoreW3C, !tracing.IgnoreB3, warned}); got != want {
			t.Errorf("%q: got %+v, want %+v", value, got, want)
		}
	}
}
