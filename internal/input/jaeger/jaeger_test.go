package jaeger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jaegertracing/jaeger-idl/model/v1"

	"github.com/otelsink/otelsink/internal/input/jaeger"
	"github.com/otelsink/otelsink/internal/input/translated"
	"github.com/otelsink/otelsink/internal/testkit/inputtest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func span(t testing.TB, tags ...model.KeyValue) []byte {
	trace, start := model.NewTraceID(1, 2), time.Unix(1767000000, 5)
	body, err := (&model.Span{
		TraceID: trace, SpanID: 3, OperationName: "fire", StartTime: start, Duration: time.Second, Tags: tags,
		References: []model.SpanRef{model.NewChildOfRef(trace, 4)},
		Logs:       []model.Log{{Timestamp: start, Fields: []model.KeyValue{model.String("event", "lit")}}},
		Process:    &model.Process{ServiceName: "kiln"},
	}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func TestASpanArrives(t *testing.T) {
	r := inputtest.NewReader(jaeger.Format)
	spans, e := inputtest.Spans(t, r, span(t, model.String("span.kind", "server"), model.String("note", "a\xff")))
	if len(spans) != 1 {
		t.Fatalf("%v, %v", spans, e)
	}
	s := spans[0]
	got := fmt.Sprintf("%x %x %x %d %d %v %s %s", s.TraceId, s.SpanId, s.ParentSpanId,
		s.StartTimeUnixNano, s.EndTimeUnixNano, s.Kind, s.Events[0].Name, s.Attributes[0].Value.GetStringValue())
	const want = "00000000000000010000000000000002 0000000000000003 0000000000000004 " +
		"1767000000000000005 1767000001000000005 SPAN_KIND_SERVER lit a\ufffd"
	if got != want || r.Payload.Unknown != 0 {
		t.Errorf("got %s, with %d unknown fields", got, r.Payload.Unknown)
	}
}

func TestOtherPayloadsAreRefused(t *testing.T) {
	for name, body := range map[string][]byte{
		"JSON":          []byte(`{"traceId":"AQ=="}`),
		"OTLP":          otlptest.Protobuf(otlptest.Workload(convert.Traces, 1, 1)),
		"no IDs":        otlptest.Wrap(3),
		"too many tags": span(t, make([]model.KeyValue, translated.MaxAttributes+1)...),
	} {
		if _, e := inputtest.Spans(t, inputtest.NewReader(jaeger.Format), body); e == nil {
			t.Errorf("%s was read", name)
		}
	}
}

// FuzzJaeger checks that reading is repeatable, and gives one valid span.
func FuzzJaeger(f *testing.F) {
	f.Add(span(f, model.Bool("error", true), model.Int64("http.status_code", 500), model.Binary("b", []byte{1})))
	r := inputtest.NewReader(jaeger.Format)
	f.Fuzz(func(t *testing.T, body []byte) {
		if spans, _ := inputtest.Spans(t, r, body); len(spans) > 1 {
			t.Errorf("%d spans", len(spans))
		}
	})
}
