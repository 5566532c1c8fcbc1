//go:build integration

package integration

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/numaproj/numaflow-go/pkg/sinker"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest/pod"
)

// traceHeaders gives the headers of each kind of sender. Only one uses w3cTrace.
func traceHeaders() map[string]map[string]string {
	type h = map[string]string
	b3 := func(id, name, value string) h {
		return h{"X-B3-TraceId": id, "X-B3-SpanId": senderSpan, name: value}
	}
	garbled := b3(b3Trace, "X-B3-Sampled", "1")
	garbled["traceparent"] = "x"
	empty := b3(b3Trace, "X-B3-Sampled", "1")
	empty["traceparent"] = ""
	return map[string]h{
		"none":              nil,
		"W3C":               {"TraceParent": "00-" + w3cTrace + "-" + senderSpan + "-01"},
		"W3C with a state":  {"traceparent": "00-" + b3Trace + "-" + senderSpan + "-01", "tracestate": "a=b"},
		"unsampled W3C":     {"traceparent": "00-" + b3Trace + "-" + senderSpan + "-00"},
		"short B3":          b3(b3Trace[16:], "X-B3-Sampled", "true"),
		"B3 of 20 digits":   b3(b3Trace[12:], "X-B3-Sampled", "1"),
		"B3 debug":          b3(b3Trace, "X-B3-Flags", "1"),
		"B3 in capitals":    b3(b3Trace, "X-B3-Sampled", "TRUE"),
		"single b3":         {"b3": b3Trace + "-" + senderSpan + "-1"},
		"garbled W3C, B3":   garbled,
		"empty W3C, and B3": empty,
	}
}

// askForFallback is the payload that a witness answers with Fallback.
const askForFallback = "fallback"

// witness is a sink that fails each message once, and notes what each try brings.
type witness struct {
	mu    sync.Mutex
	tries map[string][]string // by payload
}

func serveWitness(t *testing.T, dir string) *witness {
	w := &witness{tries: map[string][]string{}}
	server := sinker.NewServer(w, sinker.WithSockAddr(filepath.Join(dir, "sink.sock")), sinker.WithServerInfoFilePath(filepath.Join(dir, "sinker-server-info")))
	go func() { _ = server.Start(t.Context()) }() // a failure shows as tries that never come
	return w
}

func (w *witness) Sink(_ context.Context, data <-chan sinker.Datum) (responses sinker.Responses) {
	for d := range data {
		w.mu.Lock()
		name := string(d.Value())
		w.tries[name] = append(w.tries[name], describeDatum(d))
		first := len(w.tries[name]) == 1
		w.mu.Unlock()
		switch {
		case name == askForFallback:
			responses = append(responses, sinker.ResponseFallback(d.ID()))
		case first:
			responses = append(responses, sinker.ResponseFailure(d.ID(), "once more"))
		default:
			responses = append(responses, sinker.ResponseOK(d.ID()))
		}
	}
	return responses
}

func (w *witness) seen(name string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.tries[name])
}

// describeDatum leaves out what differs from run to run: times and new IDs.
func describeDatum(d sinker.Datum) string {
	facts := []string{fmt.Sprintf("keys=%q watermark=%d", d.Keys(), d.Watermark().UnixMilli())}
	metadata := d.SystemMetadata()
	for _, group := range metadata.Groups() {
		for _, key := range metadata.Keys(group) {
			value := string(metadata.Value(group, key))
			if parts := strings.Split(value, "-"); key == "traceparent" {
				kept := parts[1] == w3cTrace || strings.HasSuffix(parts[1], b3Trace[16:])
				value = fmt.Sprintf("sender's trace %t, flags %s", kept, parts[3])
			}
			facts = append(facts, fmt.Sprintf("%s/%s=%q", group, key, value))
		}
	}
	slices.Sort(facts)
	return strings.Join(facts, " ")
}

// Most tests use the stand-in, so it has to do to a sink what Numaflow does.
func TestStandInMatchesNumaflow(t *testing.T) {
	pod.Binary(t)
	inEach(t, builtInSources, nil, func(t *testing.T, e *example) {
		behindNumaflow := serveWitness(t, e.sink.SocketDir)
		dir := t.TempDir()
		behindStandIn := serveWitness(t, dir)
		client, err := numaflowtest.Dial(e.Ctx, dir, numaflowtest.Options{})
		must(t, err)
		defer func() { must(t, client.Close()) }()
		var recorder numaflowtest.Recorder
		platform := numaflowtest.Platform{
			Provider: sdktrace.NewTracerProvider(sdktrace.WithSyncer(&recorder), sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.NeverSample()))),
			Topology: e.topology,
			Name:     map[numaflowtest.Topology]string{numaflowtest.MonoVertex: monoVertex, numaflowtest.Pipeline: "otelsink"}[e.topology],
		}

		var messages []numaflowtest.Message
		for name, headers := range traceHeaders() {
			m := numaflowtest.Message{ID: name, Value: []byte(name), Headers: headers}
			_, err := platform.Carry(e.Ctx, m, client.Write)
			must(t, err)
			messages = append(messages, m)
		}
		must(t, e.send(messages...))
		for _, m := range messages {
			e.until("Numaflow has resent "+m.ID, func() bool { return len(behindNumaflow.seen(m.ID)) >= 2 })
			if got, want := behindStandIn.seen(m.ID), behindNumaflow.seen(m.ID); !slices.Equal(got, want) {
				t.Errorf("%s:\nthe stand-in sends %s\nNumaflow sends     %s", m.ID, got, want)
			}
		}

		got := standInSpans(&recorder)
		var want []string
		e.until("Numaflow has exported its spans", func() bool {
			want = e.numaflowSpans()
			return len(want) >= len(got)
		})
		if !slices.Equal(got, want) {
			t.Errorf("the stand-in's spans are\n%s\nNumaflow's are\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}

		fatal := numaflowtest.Message{ID: askForFallback, Value: []byte(askForFallback)}
		if _, err := client.Write(e.Ctx, []numaflowtest.Message{fatal}); !errors.Is(err, numaflowtest.ErrFatal) {
			t.Errorf("a Fallback with no fallback sink gave %v, want a fatal error", err)
		}
		numa := e.sink.Containers[pod.Numa]
		restarts := numa.Restarts()
		must(t, e.send(fatal))
		e.until("Numaflow has exited on the Fallback", func() bool { return numa.Restarts() > restarts })
	})
}

// standInSpans describes the spans of the W3C trace. The examples have no map,
// so its spans are left out.
func standInSpans(recorder *numaflowtest.Recorder) (spans []string) {
	for _, span := range recorder.GetSpans() {
		attributes := map[string]string{}
		for _, a := range span.Attributes {
			attributes[string(a.Key)] = a.Value.AsString()
		}
		ofMap := attributes["numaflow.vertex.name"] == numaflowtest.MapVertex || attributes["messaging.operation.name"] == "map"
		if span.SpanContext.TraceID().String() == w3cTrace && !ofMap {
			spans = append(spans, describeSpan(span.Name, span.SpanKind, attributes))
		}
	}
	slices.Sort(spans)
	return spans
}

func (e *example) numaflowSpans() (spans []string) {
	for _, span := range e.collector.Spans(0) {
		attributes := map[string]string{}
		for _, a := range span.Attributes {
			attributes[a.Key] = a.Value.GetStringValue()
		}
		if hex.EncodeToString(span.TraceId) == w3cTrace {
			spans = append(spans, describeSpan(span.Name, trace.SpanKind(span.Kind), attributes))
		}
	}
	slices.Sort(spans)
	return spans
}

// describeSpan leaves out the message's ID, which is opaque, and the attributes
// that Numaflow's tracing library adds, such as the thread and the line of code.
func describeSpan(name string, kind trace.SpanKind, attributes map[string]string) string {
	maps.DeleteFunc(attributes, func(key, _ string) bool {
		return key == "messaging.message.id" || !strings.HasPrefix(key, "messaging.") && !strings.HasPrefix(key, "numaflow.")
	})
	return fmt.Sprint(name, " ", kind, " ", attributes)
}
