package numaflowtest

import (
	"context"
	"regexp"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

func TestPlatformStitchesAndStamps(t *testing.T) {
	const short, span = "a3ce929d0e0e4736", "00f067aa0ba902b7"
	const id, padded, fresh = "4bf92f3577b34da6" + short, "0000000000000000" + short, "[0-9a-f]{32}"
	type h = map[string]string
	// Roots are never sampled here, so flags 00 show that a sampled header was ignored.
	provider := sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.NeverSample())))
	for name, c := range map[string]struct {
		headers             h
		trace, flags, state string
	}{
		"none":            {nil, fresh, "00", ""},
		"W3C":             {h{"TraceParent": "00-" + id + "-" + span + "-01", "tracestate": "a=b"}, id, "01", "a=b"},
		"short B3":        {h{"X-B3-TraceId": short, "X-B3-SpanId": span, "X-B3-Sampled": "1"}, padded, "01", ""},
		"B3 debug":        {h{"x-b3-traceid": id, "x-b3-spanid": span, "x-b3-flags": "1"}, id, "01", ""},
		"B3 undecided":    {h{"x-b3-traceid": id, "x-b3-spanid": span}, id, "00", ""},
		"B3 in capitals":  {h{"x-b3-traceid": id, "x-b3-spanid": span, "x-b3-sampled": "TRUE"}, id, "00", ""},
		"empty W3C, B3":   {h{"traceparent": "", "x-b3-traceid": id, "x-b3-spanid": span, "x-b3-sampled": "1"}, fresh, "00", ""},
		"single b3":       {h{"b3": id + "-" + span + "-1"}, fresh, "00", ""},
		"garbled W3C, B3": {h{"traceparent": "x", "x-b3-traceid": id, "x-b3-spanid": span, "x-b3-sampled": "1"}, fresh, "00", ""},
	} {
		want := regexp.MustCompile("^00-" + c.trace + "-[0-9a-f]{16}-" + c.flags + "$")
		for _, p := range []Platform{{}, {Provider: provider}, {Provider: provider, Topology: Pipeline}} {
			var groups map[string]map[string][]byte
			if _, err := p.Carry(t.Context(), Message{Headers: c.headers}, func(_ context.Context, batch []Message) ([]Result, error) {
				groups = batch[0].SysMetadata
				return nil, nil
			}); err != nil {
				t.Fatal(err)
			}
			on := p.Provider != nil
			for key, present := range map[string]bool{"tracing": on, "tracing_udf": on && c.flags == "01"} {
				state, ok := groups[key]["tracestate"]
				if ok != present || present && (string(state) != c.state || !want.Match(groups[key]["traceparent"])) {
					t.Errorf("%s, %q, tracing %t: %s is %q", name, p.Topology, on, key, groups[key])
				}
			}
		}
	}
}
