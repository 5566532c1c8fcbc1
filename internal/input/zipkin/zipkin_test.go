package zipkin_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	zipkingo "github.com/openzipkin/zipkin-go"
	"github.com/openzipkin/zipkin-go/model"
	"github.com/openzipkin/zipkin-go/proto/zipkin_proto3"
	"github.com/openzipkin/zipkin-go/reporter"
	httpreporter "github.com/openzipkin/zipkin-go/reporter/http"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/input/translated"
	"github.com/otelsink/otelsink/internal/input/zipkin"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/testkit/inputtest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
)

var start = time.Unix(1767000000, 123456000)

// export returns what zipkin-go's tracer and HTTP reporter post for one span.
func export(t testing.TB, serializer reporter.SpanSerializer) ([]byte, model.SpanContext) {
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer server.Close()
	sender := httpreporter.NewReporter(server.URL, httpreporter.Serializer(serializer))
	tracer, err := zipkingo.NewTracer(sender, zipkingo.WithTraceID128Bit(true), zipkingo.WithLocalEndpoint(&model.Endpoint{ServiceName: "kiln"}))
	if err != nil {
		t.Fatal(err)
	}
	span := tracer.StartSpan("fire", zipkingo.Kind(model.Client), zipkingo.StartTime(start), zipkingo.Parent(tracer.StartSpan("day").Context()))
	for i := range 20 {
		span.Tag(fmt.Sprint("tag", i), "v")
	}
	span.Annotate(start, `lit|{"a":1,"b":2,"c":3,"d":4,"e":5}|0`)
	span.FinishedWithDuration(time.Second)
	if err := sender.Close(); err != nil {
		t.Fatal(err)
	}
	return <-bodies, span.Context()
}

var serializers = []reporter.SpanSerializer{reporter.JSONSerializer{}, zipkin_proto3.SpanSerializer{}}

func TestARealReportersSpansArrive(t *testing.T) {
	for _, serializer := range serializers {
		body, sent := export(t, serializer)
		spans, e := inputtest.Spans(t, inputtest.NewReader(zipkin.Format), otlptest.Gzip(body))
		if len(spans) != 1 {
			t.Fatalf("%T: %v, %v", serializer, spans, e)
		}
		s := spans[0]
		got := fmt.Sprintf("%x %x %x %d %d", s.TraceId, s.SpanId, s.ParentSpanId, s.StartTimeUnixNano, s.EndTimeUnixNano)
		want := fmt.Sprintf("%s %s %s %d %d", sent.TraceID, sent.ID, sent.ParentID, start.UnixNano(), start.Add(time.Second).UnixNano())
		if got != want || s.Kind != tracepb.Span_SPAN_KIND_CLIENT || len(s.Attributes) != 20 || len(s.Events[0].Attributes) != 5 {
			t.Errorf("%T: got %v, want %s", serializer, s, want)
		}
	}
}

func TestAShortTraceIDIsPadded(t *testing.T) {
	id := []byte("01234567")
	spans, e := inputtest.Spans(t, inputtest.NewReader(zipkin.Format), otlptest.Wrap(1, otlptest.Wrap(1, id), otlptest.Wrap(3, id)))
	if len(spans) != 1 || hex.EncodeToString(spans[0].TraceId) != "00000000000000003031323334353637" {
		t.Errorf("%v, %v", spans, e)
	}
}

func TestEachSpanKeepsItsOwnResourceTags(t *testing.T) {
	const span = `{"traceId":"1","id":"1","localEndpoint":{"serviceName":"kiln"},"tags":{"host.name":"host-%d"}}`
	r := inputtest.NewReader(zipkin.Format)
	if e := r.Read(input.Message{Value: fmt.Appendf(nil, "["+span+","+span+"]", 0, 1)}); e != nil {
		t.Fatal(e)
	}
	request := r.Payload.Buffer(otlp.Traces)
	if !bytes.Contains(request, []byte("host-0")) || !bytes.Contains(request, []byte("host-1")) {
		t.Errorf("%q", request)
	}
}

func TestRefusalsQuoteNothing(t *testing.T) {
	for body, want := range map[string]otlp.Reason{
		`{"resourceSpans":[]}`: otlp.ReasonMalformed,
		`[{"id":"secret"}]`:    otlp.ReasonMalformed,
		"\n\x20cut":            otlp.ReasonMalformed,
		`[null]`:               otlp.ReasonMalformed,
		`[{"id":"1","binaryAnnotations":[{"key":"secret"}]}]`:                                             otlp.ReasonMalformed,
		`[{"id":"1","annotations":[{"timestamp":1,"value":"a|{}|secret"}]}]`:                              otlp.ReasonMalformed,
		`[{"id":"1","tags":{"otlp.link.0":"||` + strings.Repeat(":", translated.MaxAttributes+1) + `"}}]`: otlp.ReasonPayloadTooLarge,
		"[]" + strings.Repeat(" ", inputtest.Limit/translated.Weight):                                     otlp.ReasonPayloadTooLarge,
	} {
		_, e := inputtest.Spans(t, inputtest.NewReader(zipkin.Format), []byte(body))
		if e == nil || e.Reason != want || strings.Contains(e.Error(), "secret") {
			t.Errorf("%.60s: %v", body, e)
		}
	}
}

func TestLargeStructsWaitForATurn(t *testing.T) {
	body := "[]" + strings.Repeat(" ", input.SmallPayload/translated.Weight)
	e := inputtest.NewReader(zipkin.Format).Read(input.Message{Value: []byte(body), AwaitTurn: func() bool { return false }})
	if e == nil || e.Reason != otlp.ReasonInterrupted {
		t.Error(e)
	}
}

// FuzzZipkin checks that reading is repeatable, and gives valid spans.
func FuzzZipkin(f *testing.F) {
	for _, serializer := range serializers {
		body, _ := export(f, serializer)
		f.Add(body)
	}
	f.Add([]byte(`[{"id":"1","localEndpoint":{"serviceName":"a"},"tags":{"http.status_code":"1","http.response.status_code":"2",` +
		`"faas.id":"3","cloud.resource_id":"4","otlp.link.0":"|||{\"a\":1,\"b\":2}|0"}}]`))
	r := inputtest.NewReader(zipkin.Format)
	f.Fuzz(func(t *testing.T, body []byte) { _, _ = inputtest.Spans(t, r, body) })
}
