package sinker_test

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/registrytest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// deliverSamples sends realistic and edge payloads in both of OTLP's encodings,
// and returns the records that the oracle makes of them.
func deliverSamples(t *testing.T, stream *sinktest.Stream, signal convert.Signal, options convert.Options) (want []otlptest.Record) {
	t.Helper()
	payloads := [][]byte{
		otlptest.Protobuf(otlptest.Workload(signal, 1, 30)),
		otlptest.JSON(otlptest.Workload(signal, 2, 30)),
		otlptest.Protobuf(otlptest.Edge(signal, 3, 0.8)),
		otlptest.JSON(otlptest.Edge(signal, 4, 0.8)),
	}
	for _, payload := range payloads {
		records, err := otlptest.Oracle(signal, payload, options)
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, records...)
	}
	stream.Deliver(payloads...)
	return want
}

func compare(t *testing.T, signal convert.Signal, format convert.Format, records []*kgo.Record, want []otlptest.Record) {
	t.Helper()
	var got []otlptest.Record
	for _, rec := range records {
		value, err := otlptest.Unframe(format, rec.Value)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, otlptest.Record{Key: rec.Key, Value: value})
	}
	if err := otlptest.Compare(signal, format, got, want); err != nil {
		t.Errorf("%s: %v", signal, err)
	}
}

// checkSchemaIDs requires each record to name the schema that the registry
// holds under its topic, and to decode with nothing but what the registry holds.
func checkSchemaIDs(t *testing.T, rig *sinktest.Rig, records []*kgo.Record) {
	t.Helper()
	client, err := sr.NewClient(sr.URLs(rig.RegistryURL))
	if err != nil {
		t.Fatal(err)
	}
	decoder, err := registrytest.NewDecoder(rig.RegistryURL)
	if err != nil {
		t.Fatal(err)
	}
	for _, rec := range records {
		if _, err := decoder.Decode(rig.Ctx, rec.Value); err != nil {
			t.Fatalf("%s: %v", rec.Topic, err)
		}
		schema, err := client.SchemaByVersion(rig.Ctx, rec.Topic, 1)
		if err != nil {
			t.Fatal(err)
		}
		if id, _, err := new(sr.ConfluentHeader).DecodeID(rec.Value); err != nil || id != schema.ID {
			t.Fatalf("%s: schema ID %d, %v; want %d", rec.Topic, id, err, schema.ID)
		}
	}
}

func TestFormatsEqualTheOracle(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]convert.Options{
		"json":                {Format: convert.FormatJSON},
		"protobuf":            {Format: convert.FormatProtobuf},
		"registry json":       {Format: convert.FormatSchemaRegistryJSON},
		"registry json snake": {Format: convert.FormatSchemaRegistryJSON, SnakeCase: true},
		"registry protobuf":   {Format: convert.FormatSchemaRegistryProtobuf},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := sinktest.New(t)
			cfg := rig.Config(options.Format)
			cfg.Set("JSON_NAMES", map[bool]string{false: "camel", true: "snake"}[options.SnakeCase])
			cfg.Set("TOPIC_PARTITIONS", 1) // keeps the records in the items' order
			stream := rig.Start(cfg).Dial()
			for _, signal := range convert.Signals {
				want := deliverSamples(t, stream, signal, options)
				records := rig.Read(rig.Topic(signal))
				compare(t, signal, options.Format, records, want)
				if options.Format.Framed() {
					checkSchemaIDs(t, rig, records)
				}
			}
		})
	}
}

func TestPlainFormatWithARegistry(t *testing.T) {
	t.Parallel()
	for _, format := range []convert.Format{convert.FormatJSON, convert.FormatProtobuf} {
		rig := sinktest.NewFake(t)
		cfg := rig.Config(format)
		cfg.Set("SCHEMA_REGISTRY_URL", rig.RegistryURL)
		cfg.Set("SCHEMA_SUBJECT", "{topic}-value")
		cfg.Set("TOPIC_PARTITIONS", 1)
		want := deliverSamples(t, rig.Start(cfg).Dial(), convert.Logs, convert.Options{Format: format})
		compare(t, convert.Logs, format, rig.Read(rig.Topic(convert.Logs)), want)
		if !rig.Registry.SubjectExists("otel-logs-value") {
			t.Errorf("%s: no schema was registered", format)
		}
	}
}

func TestSchemasAreResolvedOnce(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	var requests atomic.Int64
	rig.Registry.Intercept(func(http.ResponseWriter, *http.Request) bool {
		requests.Add(1)
		return false
	})
	sink := rig.Start(rig.Config(convert.FormatSchemaRegistryProtobuf))
	sink.Dial().Deliver(oneOfEach()...)
	first := requests.Load()
	sink.Dial().Deliver(slices.Repeat(oneOfEach(), 20)...)
	if all := requests.Load(); first == 0 || all != first {
		t.Errorf("%d registry requests after the first batch and %d after the second", first, all)
	}
}
