//go:build integration

package integration

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/sr"
	otellog "go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/registrytest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
	sdkexporter "github.com/otelsink/otelsink/pkg/exporter"
)

// A shape is a layout in a registry format.
type shape struct {
	layout string
	format convert.Format
}

var shapes = []shape{
	{"otlp", convert.FormatSchemaRegistryJSON},
	{"otlp", convert.FormatSchemaRegistryProtobuf},
	{"table", convert.FormatSchemaRegistryJSON},
	{"table", convert.FormatSchemaRegistryProtobuf},
	{"table", convert.FormatSchemaRegistryAvro},
}

// A registryScene has topics of its own, and so subjects of its own.
type registryScene struct {
	*scene
	shape
	client *sr.Client
}

func TestApicurio(t *testing.T) {
	t.Setenv("SINKTEST_REGISTRY_URL", registrytest.StartApicurio(t).URL)
	for _, shape := range shapes {
		run := func(name string, test func(*registryScene)) {
			t.Run(fmt.Sprintf("%s/%s/%s", shape.layout, shape.format, name), func(t *testing.T) {
				s := newScene(t)
				client, err := sr.NewClient(sr.URLs(s.RegistryURL), sr.HTTPClient(http.DefaultClient))
				must(t, err)
				test(&registryScene{s, shape, client})
			})
		}
		run("sink", testRegistrationAndLookUp)
		run("exporters", testExportersRegister)
		if shape.layout == "table" && shape.format != convert.FormatSchemaRegistryAvro {
			run("upgrade", testRowSchemasFollowTheReleasedOnes)
		}
	}
}

// testRegistrationAndLookUp lets one sink register its schemas. A second, which
// may only look up, must find copies that differ in comments and white space.
func testRegistrationAndLookUp(s *registryScene) {
	s.deliver(s.Config(s.format))
	for _, topic := range s.topics() {
		stored := s.latest(topic)
		s.expectRecords(topic, stored.ID)
		edited := stored.Schema
		switch s.format {
		case convert.FormatSchemaRegistryProtobuf:
			edited.Type, edited.Schema = sr.TypeProtobuf, "// A copy.\n\n"+edited.Schema
		case convert.FormatSchemaRegistryJSON:
			edited.Type, edited.Schema = sr.TypeJSON, strings.Replace(edited.Schema, "{", `{  "$comment": "A copy.",`, 1)
		default:
			edited.Schema = strings.Replace(edited.Schema, `"fields"`, `  "doc": "A copy.", "fields"`, 1)
		}
		s.register(topic+"-copy", edited)
	}

	lookUp := s.Config(s.format)
	lookUp.Set("SCHEMA_SUBJECT", "{topic}-copy")
	lookUp.Set("SCHEMA_REGISTER", false)
	s.deliver(lookUp)
	for _, topic := range s.topics() {
		s.expectRecords(topic, s.latest(topic).ID, s.latest(topic+"-copy").ID)
	}
}

func testExportersRegister(s *registryScene) {
	options := func(signal convert.Signal) []sdkexporter.Option {
		options := []sdkexporter.Option{
			sdkexporter.WithBrokers(s.Brokers...), sdkexporter.WithTopic(s.Topic(signal)),
			sdkexporter.WithSerializationFormat(s.format), sdkexporter.WithSchemaRegistryURL(s.RegistryURL),
		}
		if s.layout == "table" {
			options = append(options, sdkexporter.WithTableLayout())
		}
		return options
	}
	spans, err := sdkexporter.NewTraceExporter(options(convert.Traces)...)
	must(s.t, err)
	tracers := sdktrace.NewTracerProvider(sdktrace.WithBatcher(spans))
	_, span := tracers.Tracer("test").Start(s.Ctx, "span")
	span.End()

	metrics, err := sdkexporter.NewMetricExporter(options(convert.Metrics)...)
	must(s.t, err)
	meters := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewPeriodicReader(metrics)))
	counter, err := meters.Meter("test").Int64Counter("count")
	must(s.t, err)
	counter.Add(s.Ctx, 1)

	logs, err := sdkexporter.NewLogExporter(options(convert.Logs)...)
	must(s.t, err)
	loggers := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewBatchProcessor(logs)))
	loggers.Logger("test").Emit(s.Ctx, otellog.Record{})

	for _, shutdown := range []func(context.Context) error{tracers.Shutdown, meters.Shutdown, loggers.Shutdown} {
		must(s.t, shutdown(s.Ctx))
	}
	for _, topic := range s.topics() {
		s.expectRecords(topic, s.latest(topic).ID)
	}
}

// testRowSchemasFollowTheReleasedOnes starts from the subjects that c430c4f left.
func testRowSchemasFollowTheReleasedOnes(s *registryScene) {
	file, language := "protobuf.schemas", sr.TypeProtobuf
	if s.format.JSON() {
		file, language = "json.schemas", sr.TypeJSON
	}
	released, err := os.ReadFile("../golden/testdata/v1/table/" + file)
	must(s.t, err)
	heading := regexp.MustCompile(`(?m)^=== subject (\S+), .*\n`)
	texts := heading.Split(string(released), -1)[1:]
	for i, match := range heading.FindAllStringSubmatch(string(released), -1) {
		for _, topic := range s.topics() {
			if strings.HasSuffix(topic, match[1]) {
				s.register(topic, sr.Schema{Type: language, Schema: texts[i]})
			}
		}
	}
	s.deliver(s.Config(s.format))
	for _, topic := range s.topics() {
		stored := s.latest(topic)
		// In protobuf, the span's row is still the released one.
		want := 2
		if language == sr.TypeProtobuf && topic == s.Topic(convert.Traces) {
			want = 1
		}
		if stored.Version != want {
			s.t.Errorf("%s is at version %d, want %d", topic, stored.Version, want)
		}
		s.expectRecords(topic, stored.ID)
	}
}

// deliver starts a sink and sends it one item of each signal.
func (s *registryScene) deliver(cfg sinktest.Config) {
	cfg.Set("LAYOUT", s.layout)
	stream := s.Start(cfg).Dial()
	for _, signal := range signals {
		stream.Deliver(otlptest.Numbered(signal, 0, 1))
	}
}

func (s *registryScene) register(subject string, schema sr.Schema) {
	s.t.Helper()
	const assignedByRegistry = -1
	_, err := s.client.RegisterSchema(s.Ctx, subject, schema, assignedByRegistry, assignedByRegistry)
	must(s.t, err)
}

func (s *registryScene) latest(subject string) sr.SubjectSchema {
	s.t.Helper()
	stored, err := s.client.SchemaByVersion(s.Ctx, subject, -1)
	must(s.t, err)
	return stored
}

// expectRecords requires a topic to hold records of just these schema IDs, which
// decode with nothing but what the registry holds.
func (s *registryScene) expectRecords(topic string, want ...int) {
	s.t.Helper()
	decoder, err := registrytest.NewDecoder(s.RegistryURL)
	must(s.t, err)
	var got []int
	for _, record := range s.Read(topic) {
		id, body, err := new(sr.ConfluentHeader).DecodeID(record.Value)
		must(s.t, err)
		got = append(got, id)
		if s.format != convert.FormatSchemaRegistryAvro {
			_, err = decoder.Decode(s.Ctx, record.Value)
			must(s.t, err)
			continue
		}
		stored, err := s.client.SchemaByID(s.Ctx, id)
		must(s.t, err)
		schema, err := avro.Parse(stored.Schema)
		must(s.t, err)
		must(s.t, avro.Unmarshal(schema, body, new(map[string]any)))
	}
	slices.Sort(got)
	got = slices.Compact(got) // a metric has a row for each point
	slices.Sort(want)
	if !slices.Equal(got, want) {
		s.t.Errorf("%s holds records with schema IDs %v, want %v", topic, got, want)
	}
}
