package sinker_test

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

const ownSpans = 20

// spansToKafka has a sink take some sampled messages and stop, so that only the
// flush at shutdown can export. It returns the traces topic's records.
func spansToKafka(t *testing.T, rig *sinktest.Rig, binary string, environ ...string) (*traced, []*kgo.Record) {
	t.Helper()
	s := &traced{t: t, rig: rig, collector: rig.Collector()}
	all := []string{"OTELSINK_SPANS_TO_KAFKA=true", "OTEL_BSP_SCHEDULE_DELAY=600000"}
	for _, pair := range environ {
		all = append(all, strings.NewReplacer("$GRPC", s.collector.GRPC, "$REGISTRY", rig.RegistryURL).Replace(pair))
	}
	s.process = rig.Exec(binary, all...)
	s.Stream = s.process.Dial()
	s.Expect(sinkpb.Status_SUCCESS, sampledBatch(ownSpans))
	s.terminate()
	return s, rig.Read(rig.Topic(convert.Traces))
}

func testSpansToKafka(t *testing.T, binary string) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=$GRPC"
	for name, c := range map[string]struct {
		environ     []string
		format      convert.Format
		kafka, otlp int
	}{
		"alone":        {kafka: ownSpans},
		"with OTLP":    {environ: []string{endpoint}, kafka: ownSpans, otlp: ownSpans},
		"OTLP off":     {environ: []string{endpoint, "OTEL_TRACES_EXPORTER=none"}, kafka: ownSpans},
		"off":          {environ: []string{endpoint, "OTELSINK_SPANS_TO_KAFKA=false"}, otlp: ownSpans},
		"SDK disabled": {environ: []string{"OTEL_SDK_DISABLED=true"}},
		"logs only":    {environ: []string{"OTELSINK_SIGNAL=logs", "OTELSINK_FORMAT=protobuf"}, format: convert.FormatProtobuf, kafka: ownSpans},
	} {
		t.Run(name, func(t *testing.T) {
			s, records := spansToKafka(t, sinktest.NewFake(t), binary, c.environ...)
			if otlp := len(s.collector.Spans(0)); len(records) != c.kafka || otlp != c.otlp {
				t.Fatalf("%d spans in Kafka and %d at the collector, want %d and %d", len(records), otlp, c.kafka, c.otlp)
			}
			logs := s.rig.Read(s.rig.Topic(convert.Logs))
			for _, record := range records {
				decoded, err := otlptest.DecodeRecord(convert.Traces, c.format, record.Value)
				if err != nil {
					t.Fatal(err)
				}
				span := decoded.(*otelv1.Span)
				named := slices.ContainsFunc(logs, func(log *kgo.Record) bool {
					return sinktest.Header(log, "traceparent") == sampled(span.TraceId, span.SpanId)
				})
				if span.Name != "udf.sink.process" || !named {
					t.Errorf("no log was written under %v", span)
				}
			}
		})
	}
}

// forbidIDs keeps a fixed ID from being verified, so that it is used as it is.
func forbidIDs(w http.ResponseWriter, r *http.Request) bool {
	readsID := strings.HasPrefix(r.URL.Path, "/schemas/ids/")
	if readsID {
		w.WriteHeader(http.StatusForbidden)
	}
	return readsID
}

func testSpansToKafkaSettings(t *testing.T, binary string) {
	framed := func(environ ...string) []string {
		return append(environ, "OTELSINK_FORMAT=schema-registry-json", "OTELSINK_SCHEMA_REGISTRY_URL=$REGISTRY")
	}
	subjects := func(t *testing.T, rig *sinktest.Rig) []string {
		client, err := sr.NewClient(sr.URLs(rig.RegistryURL))
		if err != nil {
			t.Fatal(err)
		}
		names, err := client.Subjects(rig.Ctx)
		if err != nil {
			t.Fatal(err)
		}
		return names
	}
	t.Run("spelling, subject and partitions", func(t *testing.T) {
		rig := sinktest.NewFake(t)
		_, records := spansToKafka(t, rig, binary, framed("OTELSINK_JSON_NAMES=snake", "OTELSINK_SCHEMA_SUBJECT={signal}-value", "OTELSINK_TOPIC_PARTITIONS=5")...)
		if len(records) != ownSpans || records[0].Value[0] != 0 || !bytes.Contains(records[0].Value, []byte(`"trace_id"`)) {
			t.Errorf("want %d framed records in snake_case, got %v", ownSpans, records)
		}
		if names, n := subjects(t, rig), rig.Partitions(rig.Topic(convert.Traces)); !slices.Contains(names, "traces-value") || n != 5 {
			t.Errorf("subjects %q and %d partitions, want traces-value and 5", names, n)
		}
	})
	t.Run("SASL", func(t *testing.T) {
		secured, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "sink", "secret"))
		if err != nil {
			t.Fatal(err)
		}
		defer secured.Close()
		rig, broker := sinktest.NewFake(t), secured.ListenAddrs()[0]
		spansToKafka(t, rig, binary, "OTELSINK_BROKERS="+broker, "OTELSINK_TLS=false", "OTELSINK_SASL_MECHANISM=plain", "OTELSINK_SASL_USERNAME=sink", "OTELSINK_SASL_PASSWORD=secret")
		var written int64
		for _, partition := range secured.PartitionInfos(rig.Topic(convert.Traces)) {
			written += partition.HighWatermark
		}
		if written != ownSpans {
			t.Errorf("%d spans, want %d", written, ownSpans)
		}
	})
	t.Run("fixed ID", func(t *testing.T) {
		rig := sinktest.NewFake(t)
		rig.Registry.Intercept(forbidIDs)
		_, records := spansToKafka(t, rig, binary, framed("OTELSINK_TRACES_SCHEMA_ID=77")...)
		if len(records) != ownSpans || !bytes.HasPrefix(records[0].Value, []byte{0, 0, 0, 0, 77}) {
			t.Errorf("want %d records with the ID 77, got %v", ownSpans, records)
		}
	})
	t.Run("look-up only", func(t *testing.T) {
		rig := sinktest.NewFake(t)
		rig.Registry.Intercept(forbidIDs)
		_, records := spansToKafka(t, rig, binary, framed("OTELSINK_SCHEMA_REGISTER=false", "OTELSINK_LOGS_SCHEMA_ID=1")...)
		if names := subjects(t, rig); len(records)+len(names) > 0 {
			t.Errorf("%d records and the subjects %q, want none", len(records), names)
		}
	})
	t.Run("no topic creation", func(t *testing.T) {
		rig := sinktest.NewFake(t, kfake.SeedTopics(1, "otel-logs", "otel-dead-letter"))
		s, _ := spansToKafka(t, rig, binary, "OTELSINK_CREATE_TOPICS=false")
		topic := rig.Topic(convert.Traces)
		if _, stderr := s.process.Wait(); rig.Partitions(topic) != 0 || !strings.Contains(stderr, topic) {
			t.Errorf("want %s left missing and named in the log:\n%s", topic, stderr)
		}
	})
}
