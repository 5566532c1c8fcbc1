// Package agreement checks the sink against the Collector's own components.
package agreement

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/probabilisticsamplerprocessor"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/otelsink/otelsink/internal/conversion"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/rules"
	"github.com/otelsink/otelsink/internal/wire"
)

func succeeds[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tracesAndLogs returns a span and a log for each of many trace IDs. Some have been sampled before.
func tracesAndLogs() (ptrace.Traces, plog.Logs) {
	r, traces, logs := rand.New(rand.NewPCG(1, 2)), ptrace.NewTraces(), plog.NewLogs()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	for range 20_000 {
		var id pcommon.TraceID
		for i := range id {
			id[i] = byte(r.Uint32())
		}
		span, log := spans.AppendEmpty(), records.AppendEmpty()
		span.SetTraceID(id)
		log.SetTraceID(id)
		switch randomness := fmt.Sprintf("%014x", r.Uint64()>>8); r.IntN(4) {
		case 0:
			span.TraceState().FromRaw("ot=rv:" + randomness)
			log.Attributes().PutStr("sampling.randomness", randomness)
		case 1:
			span.TraceState().FromRaw(fmt.Sprintf("ot=th:%x;x:y,vendor=a", max(id[9]>>4, 1)-1))
		case 2:
			span.TraceState().FromRaw("vendor=a, other=b")
		}
	}
	return traces, logs
}

// keptBy returns the trace ID, and for a span the tracestate, of each item that the rules leave.
func keptBy(t *testing.T, list string, signal otlp.Signal, payload []byte) (kept []string) {
	t.Helper()
	in := input.Config{Limits: otlp.Limits{Signal: signal}, Rules: succeeds(rules.Parse(list, nil))}
	v, e := succeeds(conversion.New(in, output.Config{})).Open(input.Message{Value: payload})
	if e != nil {
		t.Fatal(e)
	}
	defer v.Close()
	item := otlp.Shapes[signal].Item
	for it := range v.Items() {
		text := fmt.Sprintf("%x ", wire.Find(it.Body, item.Field("trace_id").Tag))
		if signal == otlp.Traces {
			text += string(wire.Find(it.Body, item.Field("trace_state").Tag))
		}
		kept = append(kept, text)
	}
	return kept
}

func TestSamplingAgreesWithTheCollector(t *testing.T) {
	ctx, factory := context.Background(), probabilisticsamplerprocessor.NewFactory()
	for _, share := range []float64{0.002, 0.01, 0.1, 0.333, 0.5, 0.99, 1} {
		traces, logs := tracesAndLogs()
		ours := map[otlp.Signal][]byte{
			otlp.Traces: succeeds(new(ptrace.ProtoMarshaler).MarshalTraces(traces)),
			otlp.Logs:   succeeds(new(plog.ProtoMarshaler).MarshalLogs(logs)),
		}

		cfg := factory.CreateDefaultConfig().(*probabilisticsamplerprocessor.Config)
		cfg.Mode, cfg.SamplingPercentage = probabilisticsamplerprocessor.Equalizing, float32(100*share)
		settings, spans, records := processortest.NewNopSettings(factory.Type()), new(consumertest.TracesSink), new(consumertest.LogsSink)
		if err := succeeds(factory.CreateTraces(ctx, settings, cfg, spans)).ConsumeTraces(ctx, traces); err != nil {
			t.Fatal(err)
		}
		if err := succeeds(factory.CreateLogs(ctx, settings, cfg, records)).ConsumeLogs(ctx, logs); err != nil {
			t.Fatal(err)
		}
		theirs := map[otlp.Signal][]byte{
			otlp.Traces: succeeds(new(ptrace.ProtoMarshaler).MarshalTraces(spans.AllTraces()[0])),
			otlp.Logs:   succeeds(new(plog.ProtoMarshaler).MarshalLogs(records.AllLogs()[0])),
		}

		for signal := range ours {
			got, want := keptBy(t, fmt.Sprint("- sample: ", share), signal, ours[signal]), keptBy(t, "[]", signal, theirs[signal])
			if !slices.Equal(got, want) {
				t.Errorf("%s at %v: kept %d and the Collector %d, or their tracestates differ", signal, share, len(got), len(want))
			}
		}
	}
}
