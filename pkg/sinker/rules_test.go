package sinker_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kerr"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

const (
	marker     = "zq7marker"
	maskMarker = "[{name: marker, mask: ['zq7m[a-z]{5}']}]"
)

// plant adds the marker to every string of a message, at any depth.
func plant(m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		f := fields.Get(i)
		isString := f.Kind() == protoreflect.StringKind
		switch {
		case f.IsList():
			for list, j := m.Get(f).List(), 0; j < list.Len(); j++ {
				if isString {
					list.Set(j, protoreflect.ValueOfString(list.Get(j).String()+marker))
				} else if f.Message() != nil {
					plant(list.Get(j).Message())
				}
			}
		case isString && (m.Has(f) || f.ContainingOneof() == nil):
			m.Set(f, protoreflect.ValueOfString(m.Get(f).String()+marker))
		case f.Message() != nil && m.Has(f):
			plant(m.Get(f).Message())
		}
	}
}

// markedPayloads returns random payloads, whole and cut short, and some for each way of being set aside.
func markedPayloads() (payloads [][]byte) {
	for _, signal := range []convert.Signal{convert.Traces, convert.Metrics, convert.Logs} {
		for seed := range uint64(8) {
			request := otlptest.Edge(signal, seed, 0.8)
			plant(request.ProtoReflect())
			for _, whole := range [][]byte{otlptest.Protobuf(request), otlptest.JSON(request)} {
				payloads = append(payloads, whole, whole[:len(whole)*2/3])
			}
		}
	}
	for _, text := range []string{
		`{"resourceMARKLogs":[{"scopeLogs":[]}]}`,
		`{"MARK":"MARK"}`,
		`MARK`,
		`{"resourceLogs":[{"scopeMARKLogs":[{"logRecords":[{}]}]}]}`,
		`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"MARK":1,"body":{"stringValue":"MARK"}},{"timeUnixNano":"MARK"}]}]}]}`,
		`{"resourceLogs":[{"resource":{"attributes":[{"key":"tenant","value":{"stringValue":"MARK"}}]},"scopeLogs":[{"logRecords":[{}]}]}]}`,
		`{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"MARK"}}]},` +
			`"scopeSpans":[{"spans":[{"name":"MARK` + strings.Repeat("x", 2<<20) + `"}]}]}]}`,
	} {
		payloads = append(payloads, []byte(strings.ReplaceAll(text, "MARK", marker)))
	}
	return payloads
}

// spanBook keeps its spans after the sink has stopped.
type spanBook struct{ *tracetest.InMemoryExporter }

func (spanBook) Shutdown(context.Context) error { return nil }

func TestRulesLeaveTheMarkerNowhere(t *testing.T) {
	payloads := markedPayloads()
	for _, layout := range []string{"otlp", "table", "batch"} {
		for format, policy := range map[convert.Format]string{convert.FormatJSON: "dead-letter", convert.FormatProtobuf: "fallback"} {
			t.Run(fmt.Sprint(layout, " ", format), func(t *testing.T) {
				rig := sinktest.NewFake(t)
				cfg, spans := uncompressed(rig, format), spanBook{tracetest.NewInMemoryExporter()}
				log := recordLog(&cfg)
				cfg.SpanExporters = []sdktrace.SpanExporter{spans}
				cfg.Environ = append(cfg.Environ, "OTEL_TRACES_SAMPLER=always_on")
				cfg.Set("LAYOUT", layout)
				cfg.Set("ON_INVALID", policy)
				cfg.Set("RULES", maskMarker)
				cfg.Set("DEAD_LETTER_PAYLOADS", "omit")
				cfg.Set("LOGS_TOPIC", "logs-{resource.tenant:shared}")
				t.Cleanup(func() { // The sink has then stopped, and flushed its spans.
					if got := len(spans.GetSpans()); got != len(payloads) {
						t.Errorf("%d spans, want %d", got, len(payloads))
					}
					if log.count(marker) > 0 || strings.Contains(fmt.Sprintf("%+v", spans.GetSpans()), marker) {
						t.Error("the marker is in the log or in a span")
					}
				})
				rig.Start(cfg).Dial().Deliver(payloads...)

				kinds := searchKafka(t, rig)
				if kinds[""] == 0 || kinds["applied"] == 0 || kinds["owed"] == 0 {
					t.Errorf("records and letters by their rules are %v, want some of each", kinds)
				}
			})
		}
	}
}

// searchKafka requires that the marker is nowhere, and counts records by their header about rules.
func searchKafka(t *testing.T, rig *sinktest.Rig) map[string]int {
	t.Helper()
	topics, err := rig.Admin.ListTopics(rig.Ctx)
	must(t, err)
	kinds := map[string]int{}
	for _, topic := range topics.Names() {
		for _, r := range rig.Read(topic) {
			kinds[sinktest.Header(r, deadletter.HeaderRules)]++
			all := fmt.Sprintf("%s %s %s %s", topic, r.Key, r.Headers, r.Value)
			if at := strings.Index(all, marker); at >= 0 {
				t.Fatalf("%s holds the marker after %q", topic, all[max(at-100, 0):at])
			}
		}
	}
	return kinds
}

func TestRulesKeepGivesTheBytesAsTheyCame(t *testing.T) {
	rig := sinktest.NewFake(t)
	cfg := rig.Config(convert.FormatJSON)
	cfg.Set("RULES", maskMarker)
	cfg.Set("DEAD_LETTER_PAYLOADS", "keep")
	rig.Start(cfg).Dial().Deliver([]byte(marker))
	letter := only(t, rig.Read(rig.DeadLetterTopic()))
	if !bytes.Equal(letter.Value, []byte(marker)) || sinktest.Header(letter, deadletter.HeaderRules) != "owed" {
		t.Errorf("the letter holds %q with headers %s", letter.Value, letter.Headers)
	}
}

func TestRulesUnderFaultsWriteAndCountEachItemOnce(t *testing.T) {
	const kept = 600
	free := loopback(t)
	addr := free.Addr().String()
	_ = free.Close()
	rig := sinktest.NewFake(t)
	rig.CreateTopic(rig.Topic(convert.Logs), 4, limitOf(4000))
	stream := rig.Exec(sinktest.Build(t), "OTELSINK_METRICS_ADDR="+addr, "OTELSINK_COMPRESSION=none", "OTELSINK_DEAD_LETTER_PAYLOADS=omit",
		"OTELSINK_RULES=[{name: debug, when: severity_number < 9, drop: true}, "+maskMarker[1:]).Dial()

	var items []string
	for i := range kept {
		items = append(items, `{"severityNumber":5}`, fmt.Sprintf(`{"severityNumber":9,"body":{"stringValue":"%s #%d#"}}`, marker, i))
	}
	batch := sinktest.Messages(payload("Logs", items...))
	for range 2 {
		fault := denyAfter(rig, rig.Topic(convert.Logs), 1)
		stream.Expect(sinkpb.Status_FAILURE, batch)
		fault.Remove()
	}
	rig.Cluster.Fault(sinktest.Refusal("", kerr.NotEnoughReplicas, 1))
	settle(t, rig, stream, batch)
	stream.Deliver([]byte(marker))

	var found []int
	for _, r := range rig.Read(rig.Topic(convert.Logs)) {
		var n int
		_, after, _ := strings.Cut(string(r.Value), " #")
		_, err := fmt.Sscanf(after, "%d#", &n)
		must(t, err)
		found = append(found, n)
	}
	eachOnce(t, found, kept)
	searchKafka(t, rig)
	served := scrape(t, addr)
	for series, want := range map[string]float64{
		`otelsink_rule_items_total{rule="debug"}`:              kept,
		`otelsink_rule_items_total{rule="marker"}`:             kept,
		`otelsink_rule_condition_failures_total{rule="debug"}`: 0,
		`otelsink_dropped_total{reason="not_otlp"}`:            1,
		`otelsink_messages_total{outcome="dropped"}`:           1,
	} {
		if got, ok := served[series]; !ok || got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
}
