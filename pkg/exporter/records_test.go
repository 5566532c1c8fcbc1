package exporter_test

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/exporter"
)

// contents returns each record's key, partition where a key decides it, and value, sorted.
func contents(records []*kgo.Record) (all []string) {
	for _, r := range records {
		place := "keyless"
		if r.Key != nil {
			place = fmt.Sprintf("%s on %d", r.Key, r.Partition)
		}
		all = append(all, place+" "+string(r.Value))
	}
	slices.Sort(all)
	return all
}

func TestRecordsEqualTheSinksByteForByte(t *testing.T) { equalTheSinks(t, convert.LayoutOTLP) }

func TestRowsEqualTheSinksByteForByte(t *testing.T) {
	equalTheSinks(t, convert.LayoutTable, exporter.WithTableLayout())
}

func equalTheSinks(t *testing.T, layout convert.Layout, opts ...exporter.Option) {
	data := edges(t)
	var payloads [][]byte
	oracle := official(t, func(body io.Reader) error {
		payload, err := io.ReadAll(body)
		payloads = append(payloads, payload)
		return err
	})
	for _, signal := range convert.Signals {
		must(t, oracle.export(t.Context(), signal, data))
	}
	for format := range exporter.SerializationFormatSchemaRegistryAvro + 1 {
		if format == exporter.SerializationFormatSchemaRegistryAvro && layout != convert.LayoutTable {
			continue
		}
		t.Run(format.String(), func(t *testing.T) {
			rig := sinktest.New(t)
			cfg := rig.Config(format)
			cfg.Set("LAYOUT", layout)
			rig.Start(cfg).Dial().Deliver(payloads...)
			for _, signal := range convert.Signals {
				topic := rig.Topic(signal) + "-direct"
				x := ours(t, rig, append(opts, exporter.WithTopic(topic), exporter.WithSerializationFormat(format), exporter.WithSchemaRegistryURL(rig.RegistryURL))...)
				must(t, x.export(rig.Ctx, signal, data))
				got, want := contents(rig.Read(topic)), contents(rig.Read(rig.Topic(signal)))
				if len(got) != len(want) || len(got) == 0 {
					t.Fatalf("%s: %d records, and the sink wrote %d", signal, len(got), len(want))
				}
				for i := range got {
					if at := firstDifference(got[i], want[i]); got[i] != want[i] {
						t.Fatalf("%s: record %d differs at byte %d:\n got %.200q\nwant %.200q", signal, i, at, got[i][at:], want[i][at:])
					}
				}
				if rig.Registry != nil && !rig.Registry.SubjectExists(topic) {
					t.Errorf("no subject %q", topic)
				}
			}
		})
	}
}

func firstDifference(a, b string) (i int) {
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return i
}

func TestDetailsSurviveWhateverTheEnvironmentSays(t *testing.T) {
	for name, value := range map[string]string{
		"COMPRESSION": "gzip", "TIMEOUT": "1", "PROTOCOL": "http/json", "CERTIFICATE": "absent.pem",
		"METRICS_TEMPORALITY_PREFERENCE": "delta", "METRICS_DEFAULT_HISTOGRAM_AGGREGATION": "base2_exponential_bucket_histogram",
	} {
		t.Setenv("OTEL_EXPORTER_OTLP_"+name, value)
	}
	rig, data := sinktest.NewFake(t), edges(t)
	x := ours(t, rig, exporter.WithSnakeCaseJSON(), exporter.WithSchemaRegistryURL(rig.RegistryURL), exporter.WithSchemaSubject("{topic}-value"))
	for signal, parts := range map[convert.Signal][]string{
		convert.Traces:  {`"flags":769`, `"dropped_attributes_count":5`, `"dropped_events_count":3`, `"dropped_links_count":4`, "\"name\":\"a\uFFFDb\""},
		convert.Logs:    {`"event_name":"order.placed"`, `"body":{"kvlist_value":{"values":[{"key":"total","value":{"int_value":"42"}}]}}`, `"dropped_attributes_count":5`},
		convert.Metrics: {`"gauge":`, `"sum":{`, `"histogram":`, `"exponential_histogram":`, `"summary":`, `"exemplars":`},
	} {
		must(t, x.export(rig.Ctx, signal, data))
		all := strings.Join(contents(rig.Read(rig.Topic(signal))), "\n")
		for _, part := range parts {
			if !strings.Contains(all, part) {
				t.Errorf("%s: no record has %s", signal, part)
			}
		}
		if subject := rig.Topic(signal) + "-value"; !rig.Registry.SubjectExists(subject) {
			t.Errorf("no subject %q", subject)
		}
	}
	metrics := x.metrics.(sdkmetric.Exporter)
	_, explicit := metrics.Aggregation(sdkmetric.InstrumentKindHistogram).(sdkmetric.AggregationExplicitBucketHistogram)
	if !explicit || metrics.Temporality(sdkmetric.InstrumentKindCounter) != metricdata.CumulativeTemporality {
		t.Error("the environment changed the temporality or the aggregation")
	}
}

func TestWriteOnlyAccountWithOwnOptionsKeepsTracesTogether(t *testing.T) {
	const topic = "otel-traces"
	write := kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: topic, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationWrite, Allow: true}
	rig := sinktest.NewFake(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.SeedTopics(7, topic),
		kfake.Superuser("PLAIN", "admin", "secret"), kfake.User("PLAIN", "writer", "secret", write))
	login := func(user string) kgo.Opt { return kgo.SASL(plain.Auth{User: user, Pass: "secret"}.AsMechanism()) }
	data := requests(t, 160, nil)
	x := ours(t, rig, exporter.WithKafkaOptions(login("writer")),
		exporter.WithKafkaOptions(kgo.ClientID("mine"), kgo.WithLogger(kgo.BasicLogger(io.Discard, kgo.LogLevelDebug, nil))))
	must(t, x.export(rig.Ctx, convert.Traces, data))
	wantError(t, x.export(rig.Ctx, convert.Logs, data), "TOPIC_AUTHORIZATION_FAILED")

	reader, err := kgo.NewClient(kgo.SeedBrokers(rig.Brokers...), login("admin"), kgo.ConsumeTopics(topic))
	must(t, err)
	defer reader.Close()
	partitionOf, used := map[string]int32{}, map[int32]bool{}
	for seen := 0; seen < len(data.spans); {
		fetches := reader.PollFetches(rig.Ctx)
		must(t, fetches.Err())
		for _, r := range fetches.Records() {
			id, _, _ := strings.Cut(string(r.Key), "/")
			if p, ok := partitionOf[id]; ok && p != r.Partition {
				t.Fatalf("trace %s is on partitions %d and %d", id, p, r.Partition)
			}
			partitionOf[id], used[r.Partition] = r.Partition, true
			seen++
		}
	}
	if len(partitionOf) != 20 || len(used) < 2 {
		t.Errorf("%d traces on %d partitions, want 20 on several", len(partitionOf), len(used))
	}
}

func TestLinksNeitherNumaflowNorFakes(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	must(t, err)
	packages := strings.Fields(string(out))
	if !slices.Contains(packages, "github.com/twmb/franz-go/pkg/kgo") {
		t.Fatalf("the list lacks the Kafka client: %s", out)
	}
	for _, name := range packages {
		for _, unwanted := range []string{"numaproj", "numaflowtest", "kfake", "srfake", "google.golang.org/grpc", "otel/exporters"} {
			if strings.Contains(name, unwanted) {
				t.Errorf("the package links %s", name)
			}
		}
	}
}
