package sinker_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func testParents(t *testing.T, binary string) {
	type headers = map[string]string
	udf, vertex, header, b3, foreign := w3c(1, 1), w3c(1, 2), w3c(1, 3), w3c(1, 4), w3c(2, 5)
	single := b3[3:len(b3)-2] + "1"
	both := headers{"traceparent": header, "b3": single}
	cases := map[string]struct {
		groups              groups
		headers             headers
		parent, state, link string
	}{
		"tracing_udf first": {groups: groups{"tracing_udf": group(udf, ""), "tracing": group(vertex, "v=1")}, headers: both, parent: udf},
		"tracing second":    {groups: groups{"tracing": group(vertex, "v=1")}, headers: both, parent: vertex, state: "v=1"},
		"traceparent third": {headers: both, parent: header},
		"any case":          {headers: headers{"TraceParent": header, "TRACESTATE": "h=1"}, parent: header, state: "h=1"},
		"single B3":         {headers: headers{"B3": single}, parent: b3},
		"multi B3":          {headers: headers{"X-B3-TraceId": b3[3:35], "X-B3-SpanId": b3[36:52], "X-B3-Sampled": "1"}, parent: b3},
		"64-bit single B3":  {headers: headers{"b3": single[16:]}, parent: b3},
		"64-bit multi B3":   {headers: headers{"x-b3-traceid": b3[19:35], "x-b3-spanid": b3[36:52], "x-b3-sampled": "1"}, parent: b3},
		"tracestate":        {groups: groups{"tracing_udf": group(udf, "a=1,b=2")}, parent: udf, state: "a=1,b=2"},
		"no tracestate":     {groups: groups{"tracing_udf": {"traceparent": []byte(udf)}}, parent: udf},
		"foreign trace":     {groups: groups{"tracing_udf": group(udf, "")}, headers: headers{"traceparent": foreign}, parent: udf, link: foreign},
		"garbled state":     {groups: groups{"tracing_udf": group(udf, "\xff=,=")}, parent: udf},
		"garbled udf":       {groups: groups{"tracing_udf": group("\xff\x00", "a=1"), "tracing": group(vertex, "")}, parent: vertex},
		"garbled groups":    {groups: groups{"tracing_udf": group(w3c(0, 0), ""), "tracing": group(vertex[:40], "")}, headers: both, parent: header},
		"garbled header":    {headers: headers{"traceparent": "00-zz", "b3": single}, parent: b3},
		"all garbled":       {groups: groups{"tracing": group("-", "")}, headers: headers{"traceparent": "", "b3": "x-y-z"}},
		"no metadata":       {},
	}
	s := startTraced(t, binary, "OTEL_TRACES_SAMPLER_ARG=1")
	var batch []numaflowtest.Message
	for name, c := range cases {
		batch = append(batch, numaflowtest.Message{ID: name, Value: twoLogs, Headers: c.headers, SysMetadata: c.groups})
	}
	s.Expect(sinkpb.Status_SUCCESS, batch)

	// What a consumer gets from the records' headers.
	consumed := map[string]int{}
	for _, rec := range s.rig.Read(s.rig.Topic(convert.Logs)) {
		carrier := propagation.MapCarrier{}
		for _, h := range rec.Headers {
			carrier[h.Key] = string(h.Value)
		}
		sc := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(t.Context(), carrier))
		consumed[fmt.Sprintf("00-%s-%s-%s %s", sc.TraceID(), sc.SpanID(), sc.TraceFlags()&trace.FlagsSampled, sc.TraceState())]++
	}
	for _, span := range s.terminate() {
		name := attributes(span)["messaging.message.id"]
		want, ok := cases[name]
		delete(cases, name)
		var parent, link string
		if len(span.ParentSpanId) > 0 {
			parent = parentOf(span)
		}
		for _, l := range span.Links {
			link += sampled(l.TraceId, l.SpanId)
		}
		if !ok || parent != want.parent || span.TraceState != want.state || link != want.link {
			t.Errorf("%s: parent %q, state %q, link %q; want once %q, %q, %q", name, parent, span.TraceState, link, want.parent, want.state, want.link)
		}
		if n := consumed[sampled(span.TraceId, span.SpanId)+" "+want.state]; n != 2 {
			t.Errorf("%s: %d records continue from the span, want 2", name, n)
		}
	}
	for name := range cases {
		t.Errorf("%s: no span", name)
	}
}

func testAttributes(t *testing.T, binary string) {
	for _, c := range []struct {
		topology, pipeline, vertex string
		environ                    []string
	}{
		{"pipeline", "ingest", "out", []string{"NUMAFLOW_PIPELINE_NAME=ingest", "NUMAFLOW_VERTEX_NAME=out"}},
		{"monovertex", "mono", "mono", []string{"NUMAFLOW_MONO_VERTEX_NAME=mono"}},
	} {
		s := startTraced(t, binary, c.environ...)
		batch := sampledBatch(2)
		batch[1].Value = []byte("not OTLP")
		s.Expect(sinkpb.Status_SUCCESS, batch[:1])
		s.Expect(sinkpb.Status_SUCCESS, batch[1:])
		s.terminate()
		spans := s.collector.Spans(2)

		want := map[string]string{
			"messaging.system": "numaflow", "messaging.operation.name": "sink.process", "messaging.message.id": batch[0].ID,
			"numaflow.topology": c.topology, "numaflow.pipeline.name": c.pipeline, "numaflow.vertex.name": c.vertex,
			"messaging.destination.name": "otel-logs", "otelsink.signal": "logs", "otelsink.record_count": "2", "otelsink.retry_count": "0",
		}
		if good := spans[0]; !maps.Equal(attributes(good), want) || good.Name != "udf.sink.process" || good.Service != "otelsink" ||
			good.Kind != tracepb.Span_SPAN_KIND_CONSUMER || good.Status.GetCode() != tracepb.Status_STATUS_CODE_UNSET {
			t.Errorf("%s: span %v, want the attributes %v", c.topology, good, want)
		}
		reason := sinktest.Header(s.rig.Read(s.rig.DeadLetterTopic())[0], "otelsink.reason")
		if bad := spans[1]; bad.Status.GetCode() != tracepb.Status_STATUS_CODE_ERROR || attributes(bad)["error.type"] != reason {
			t.Errorf("%s: a dead letter's span is %v, want the error %q", c.topology, bad, reason)
		}
	}
}

// A slow broker lengthens the span of the message that waits for it, and not
// that of its neighbour, which has no records.
func testSpanEndsWithItsOwnAck(t *testing.T, binary string) {
	s := startTraced(t, binary, promptly)
	held, release := s.rig.HoldProduce()
	batch := sampledBatch(2)
	batch[1].Value = nil
	sent := make(chan error, 1)
	go func() {
		_, err := s.Send(s.rig.Ctx, batch)
		sent <- err
	}()
	<-held
	heldAt := uint64(time.Now().UnixNano())
	if early := s.collector.Spans(1); len(early) != 1 || parentOf(early[0]) != w3c(2, 1) {
		t.Fatalf("while the broker is silent: %v, want the second message's span alone", early)
	}
	releasedAt := uint64(time.Now().UnixNano())
	release()
	if err := <-sent; err != nil {
		t.Fatal(err)
	}
	if slow := s.collector.Spans(2)[1]; slow.StartTimeUnixNano > heldAt || slow.EndTimeUnixNano < releasedAt {
		t.Errorf("span %v does not cover the broker's delay from %d to %d", slow, heldAt, releasedAt)
	}
}

func testRetries(t *testing.T, binary string) {
	s := startTraced(t, binary, promptly, "OTELSINK_TIMEOUT=200ms")
	_, release := s.rig.HoldProduce()
	var results []numaflowtest.Result
	written := make(chan error, 1)
	go func() {
		var err error
		results, err = s.Write(s.rig.Ctx, sampledBatch(1))
		written <- err
	}()
	s.collector.Spans(2)
	release()
	if err := <-written; err != nil {
		t.Fatal(err)
	}
	spans, last := s.terminate(), results[0].Retries
	ids := map[string]bool{}
	for i, span := range spans {
		ids[string(span.SpanId)] = true
		got, failed := attributes(span), span.Status.GetCode() == tracepb.Status_STATUS_CODE_ERROR
		if parentOf(span) != w3c(1, 1) || got["otelsink.retry_count"] != fmt.Sprint(i) || failed != (i < last) || failed != (got["error.type"] == "timeout") {
			t.Errorf("try %d of 0 to %d: %v", i, last, span)
		}
	}
	if len(ids) != last+1 {
		t.Errorf("%d distinct spans for %d tries", len(ids), last+1)
	}
}
