package exporter_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/exporter"
)

// keyed returns the exporter of one signal, since no key suits all three.
func keyed(t *testing.T, signal convert.Signal, opts ...exporter.Option) (x exporters) {
	t.Helper()
	var err error
	switch signal {
	case convert.Traces:
		x.spans, err = exporter.NewTraceExporter(opts...)
		t.Cleanup(func() { _ = x.spans.Shutdown(t.Context()) })
	case convert.Metrics:
		x.metrics, err = exporter.NewMetricExporter(opts...)
		t.Cleanup(func() { _ = x.metrics.Shutdown(t.Context()) })
	default:
		x.logs, err = exporter.NewLogExporter(opts...)
		t.Cleanup(func() { _ = x.logs.Shutdown(t.Context()) })
	}
	must(t, err)
	return x
}

// sortBatches replaces each value with its sorted items, since the official exporters
// write resources in no fixed order.
func sortBatches(t *testing.T, signal convert.Signal, records []*kgo.Record) {
	t.Helper()
	for _, rec := range records {
		must(t, otlptest.CheckBatch(signal, convert.FormatJSON, rec.Value))
		leaves, err := otlptest.Leaves(signal, rec.Value)
		must(t, err)
		slices.Sort(leaves)
		rec.Value = []byte(strings.Join(leaves, "\n"))
	}
}

func TestBatchesAndKeysEqualTheSinks(t *testing.T) {
	data := edges(t)
	for _, signal := range convert.Signals {
		var payload []byte
		oracle := official(t, func(body io.Reader) (err error) {
			payload, err = io.ReadAll(body)
			return err
		})
		must(t, oracle.export(t.Context(), signal, data))
		for _, key := range output.Keys[signal] {
			for layout, opts := range map[string][]exporter.Option{"otlp": nil, "batch": {exporter.WithBatchLayout()}} {
				t.Run(signal.String()+" "+key+" "+layout, func(t *testing.T) {
					rig := sinktest.New(t)
					cfg := rig.Config(convert.FormatJSON)
					cfg.Set("LAYOUT", layout)
					cfg.Set(strings.ToUpper(signal.String())+"_KEY", key)
					rig.Start(cfg).Dial().Deliver(payload)
					topic := rig.Topic(signal) + "-direct"
					x := keyed(t, signal, append(opts, exporter.WithBrokers(rig.Brokers...), exporter.WithTopic(topic), exporter.WithKey(exporter.Key(key)))...)
					must(t, x.export(rig.Ctx, signal, data))
					got, want := rig.Read(topic), rig.Read(rig.Topic(signal))
					if layout == "batch" {
						sortBatches(t, signal, append(got, want...))
					}
					if len(got) == 0 || !slices.Equal(contents(got), contents(want)) {
						t.Fatalf("the %d records differ from the sink's %d", len(got), len(want))
					}
				})
			}
		}
	}
}

func TestBatchAndKeyOptionsAreChecked(t *testing.T) {
	brokers := exporter.WithBrokers("127.0.0.1:1")
	_, err := exporter.NewMetricExporter(brokers, exporter.WithKey(exporter.KeyTrace))
	wantError(t, err, "WithKey", "name", "resource")
	_, err = exporter.NewLogExporter(brokers, exporter.WithBatchLayout(), exporter.WithSerializationFormat(exporter.SerializationFormatSchemaRegistryJSON))
	wantError(t, err, "WithBatchLayout", "use JSON or protobuf")
}
