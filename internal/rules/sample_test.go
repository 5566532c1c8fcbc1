package rules_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"testing"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

func spansOf(spans ...*tracepb.Span) proto.Message {
	return &tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{ScopeSpans: []*tracepb.ScopeSpans{{Spans: spans}}}}}
}

func logsOf(logs ...*logspb.LogRecord) proto.Message {
	return &logspb.LogsData{ResourceLogs: []*logspb.ResourceLogs{{ScopeLogs: []*logspb.ScopeLogs{{LogRecords: logs}}}}}
}

func sampled(t *testing.T, list string, signal otlp.Signal, payload []byte) []written {
	t.Helper()
	return write(t, converter(list, output.LayoutOTLP), signal, payload, 1<<20, otlp.Everything).records
}

func TestSamplingAndTheTraceState(t *testing.T) {
	const low, edge, high, dropped = "e665ffffffffff", "e6660000000000", "ffffffffffffff", "dropped"
	for _, c := range []struct{ share, id, before, after string }{
		{"0.1", low, "", dropped},
		{"0.1", edge, "", "ot=th:e666"},
		{"0", high, "", dropped},
		{"1", low, "", "ot=th:0"},
		{"0.1", high, "a=b,ot=th:8;x:y", "ot=th:e666;x:y,a=b"},
		{"0.1", high, "a=b,ot=th:ff", "a=b,ot=th:ff"},
		{"0.1", edge, "a=b,ot=th:ff", "a=b"},
		{"0.1", low, "ot=rv:" + high, "ot=rv:" + high + ";th:e666"},
		{"0.1", high, "ot=rv:" + low, dropped},
		{"0.1", high, "Not valid", "Not valid"},
	} {
		span := &tracepb.Span{TraceId: must(hex.DecodeString("0123456789abcdef01" + c.id)), TraceState: c.before, Name: "a", Flags: 1}
		for _, payload := range [][]byte{otlptest.Protobuf(spansOf(span)), otlptest.Reversed(spansOf(span))} {
			got := &otelv1.Span{TraceState: dropped, Name: "a"}
			for _, r := range sampled(t, "- sample: "+c.share, otlp.Traces, payload) {
				got = must(otlptest.DecodeRecord(convert.Traces, convert.FormatProtobuf, r.value)).(*otelv1.Span)
			}
			if got.TraceState != c.after || got.Name != "a" {
				t.Errorf("%+v: got %v", c, got)
			}
		}
		log := &logspb.LogRecord{TraceId: span.TraceId}
		if len(c.before) == len("ot=rv:"+high) {
			log.Attributes = []*commonpb.KeyValue{{Key: "sampling.randomness", Value: text(c.before[len("ot=rv:"):])}}
		}
		if got := sampled(t, "- sample: "+c.share, otlp.Logs, otlptest.Protobuf(logsOf(log))); (got == nil) != (c.after == dropped) {
			t.Errorf("%+v: the span's log went the other way", c)
		}
	}
}

func TestSamplingByContent(t *testing.T) {
	var logs []*logspb.LogRecord
	var spans []*tracepb.Span
	for i := range 4000 {
		logs = append(logs, &logspb.LogRecord{Body: text(fmt.Sprint("line ", i)), SeverityNumber: 9})
		spans = append(spans, &tracepb.Span{TraceId: make([]byte, 16), Name: "a", StartTimeUnixNano: uint64(i)})
	}
	for signal, request := range map[otlp.Signal]proto.Message{otlp.Logs: logsOf(logs...), otlp.Traces: spansOf(spans...)} {
		want := sampled(t, "- sample: 0.25", signal, otlptest.Protobuf(request))
		if len(want) < 900 || len(want) > 1100 {
			t.Errorf("%s: kept %d of 4000", signal, len(want))
		}
		for _, payload := range [][]byte{otlptest.JSON(request), otlptest.Reversed(request)} {
			got := sampled(t, "- sample: 0.5\n- sample: 0.25", signal, payload)
			if !slices.EqualFunc(got, want, func(a, b written) bool { return slices.Equal(a.covers, b.covers) }) {
				t.Errorf("%s: another encoding kept other items", signal)
			}
		}
	}
}

func TestSamplingLeavesMetricsAlone(t *testing.T) {
	if got := sampled(t, "- sample: 0", otlp.Metrics, otlptest.Numbered(convert.Metrics, 0, 5)); len(got) != 5 {
		t.Errorf("kept %d of 5", len(got))
	}
}
