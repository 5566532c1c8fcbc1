package sinker_test

import (
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func testFlushAtSIGTERM(t *testing.T, binary string) {
	// Only the flush can export, and an unsampled message taken for a root would show.
	s := startTraced(t, binary, "OTEL_BSP_SCHEDULE_DELAY=600000", "OTEL_TRACES_SAMPLER_ARG=1")
	batch, want := sampledBatch(1000), map[string]bool{}
	for i := 0; i < len(batch); i += 2 {
		want[w3c(i+1, 1)] = true
		batch[i+1].SysMetadata = groups{"tracing": group(unsampled(w3c(i+2, 1)), "")}
	}
	s.Expect(sinkpb.Status_SUCCESS, batch)
	early := len(s.collector.Spans(0))
	spans := s.terminate()
	for _, span := range spans {
		delete(want, parentOf(span))
	}
	if early != 0 || len(spans) != 500 || len(want) != 0 {
		t.Errorf("%d spans before SIGTERM, %d after, %d parents without one; want 0, 500, 0", early, len(spans), len(want))
	}
}

func TestPropagatorsChooseTheHeaders(t *testing.T) {
	header, b3, numaflow := w3c(1, 1), w3c(2, 2), w3c(3, 3)
	for value, want := range map[string][3]string{
		"":                          {header, b3, numaflow},
		"tracecontext,baggage,xray": {header, "", numaflow},
		"b3multi":                   {"", b3, numaflow},
		"none":                      {"", "", numaflow},
	} {
		for i := range want {
			rig := sinktest.NewFake(t)
			cfg := rig.Config(convert.FormatJSON)
			cfg.Set("OTEL_PROPAGATORS", value)
			batch := sampledBatch(3)
			batch[0].SysMetadata, batch[0].Headers = nil, map[string]string{"traceparent": header}
			batch[1].SysMetadata, batch[1].Headers = nil, map[string]string{"b3": b3[3:len(b3)-2] + "1"}
			batch[2].SysMetadata = groups{"tracing_udf": group(numaflow, "")}
			rig.Start(cfg).Dial().Expect(sinkpb.Status_SUCCESS, batch[i:i+1])
			if got := sinktest.Header(rig.Read(rig.Topic(convert.Logs))[0], "traceparent"); got != want[i] {
				t.Errorf("%q, message %d: the record's traceparent is %q, want %q", value, i, got, want[i])
			}
		}
	}
}

func testExportSettings(t *testing.T, binary string) {
	for name, c := range map[string]struct {
		environ []string
		service string // empty where nothing is exported
	}{
		"http":            {[]string{"OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "OTEL_EXPORTER_OTLP_ENDPOINT=$HTTP"}, "otelsink"},
		"traces endpoint": {[]string{"OTEL_EXPORTER_OTLP_ENDPOINT=", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=$GRPC", "OTEL_SERVICE_NAME=mine"}, "mine"},
		"unknown values":  {[]string{"OTEL_TRACES_SAMPLER=some", "OTEL_TRACES_SAMPLER_ARG=2", "OTEL_EXPORTER_OTLP_PROTOCOL=udp"}, "otelsink"},
		"no endpoint":     {environ: []string{"OTEL_EXPORTER_OTLP_ENDPOINT="}},
		"disabled":        {environ: []string{"OTEL_SDK_DISABLED=true"}},
		"no exporter":     {environ: []string{"OTEL_TRACES_EXPORTER=none"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := startTraced(t, binary, c.environ...)
			s.Expect(sinkpb.Status_SUCCESS, sampledBatch(1))
			spans := s.terminate()
			want := w3c(1, 1) // passed on as it came
			switch {
			case c.service == "" && len(spans) == 0:
			case len(spans) == 1 && spans[0].Service == c.service:
				want = sampled(spans[0].TraceId, spans[0].SpanId)
			default:
				t.Fatalf("spans %v, want the service %q", spans, c.service)
			}
			if got := sinktest.Header(s.rig.Read(s.rig.Topic(convert.Logs))[0], "traceparent"); got != want {
				t.Errorf("the record's traceparent is %q, want %q", got, want)
			}
		})
	}
}

// An export outlasts the test and the queue overflows, so a write that waited
// for the collector would never be answered.
func testUnusableCollector(t *testing.T, binary string) {
	for _, state := range []string{"down", "hanging"} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			s := startTraced(t, binary, promptly, "OTEL_BSP_MAX_QUEUE_SIZE=8", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=4",
				"OTEL_BSP_EXPORT_TIMEOUT=600000", "OTEL_EXPORTER_OTLP_TIMEOUT=600000")
			stuck := 0
			if state == "down" {
				s.collector.Stop()
			} else {
				s.collector.Hang()
				stuck = 1
			}
			for range 3 {
				s.Expect(sinkpb.Status_SUCCESS, sampledBatch(100))
				s.collector.Spans(stuck)
			}
			s.terminate()
			if n := len(s.rig.Read(s.rig.Topic(convert.Logs))); n != 600 {
				t.Errorf("%d records, want 600", n)
			}
		})
	}
}

// Each round's spans come back as the next round's messages, one span in each,
// which is the worst case.
func testFeedbackLoop(t *testing.T, binary string) {
	const first, rounds = 200, 4
	for name, c := range map[string]struct {
		sampler string
		headers map[string]string
		left    int
	}{
		"default":        {left: 0}, // some span survives once in five billion runs
		"always_on":      {sampler: "always_on", left: first},
		"sampled header": {headers: map[string]string{"traceparent": w3c(1, 1)}, left: first},
	} {
		t.Run(name, func(t *testing.T) {
			batch := sampledBatch(first)
			for round := 0; round <= rounds && len(batch) > 0; round++ {
				s := startTraced(t, binary, "OTEL_TRACES_SAMPLER="+c.sampler)
				s.Expect(sinkpb.Status_SUCCESS, batch)
				if n := len(s.rig.Read(s.rig.Topic(convert.Traces))); round > 0 && n != len(batch) {
					t.Fatalf("round %d: %d of %d spans were written", round, n, len(batch))
				}
				spans := s.terminate()
				if round == 0 && len(spans) != first {
					t.Fatalf("the loop starts with %d spans, want %d", len(spans), first)
				}
				batch = sinktest.Messages(make([][]byte, len(spans))...)
				for i, span := range spans {
					value, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{
						{ScopeSpans: []*tracepb.ScopeSpans{{Spans: []*tracepb.Span{span.Span}}}},
					}})
					if err != nil {
						t.Fatal(err)
					}
					batch[i].Value, batch[i].Headers = value, c.headers
				}
			}
			if len(batch) != c.left {
				t.Errorf("%d spans still circulate, want %d", len(batch), c.left)
			}
		})
	}
}
