//go:build integration

package integration

import (
	"encoding/hex"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest/pod"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

const (
	w3cTrace   = "4bf92f3577b34da6a3ce929d0e0e4736"
	b3Trace    = "80f198ee56343ba864fe8b2a57d3eff7"
	senderSpan = "00f067aa0ba902b7"
)

func TestNumaflowParentsTheSinksSpan(t *testing.T) {
	inEach(t, slices.Concat(builtInSources, otlpSources), sinkImage(t), func(t *testing.T, e *example) {
		traces := []string{w3cTrace, b3Trace}
		must(t, e.send(
			numaflowtest.Message{
				Value:   otlptest.Numbered(convert.Traces, 0, 1),
				Headers: map[string]string{"traceparent": "00-" + w3cTrace + "-" + senderSpan + "-01"},
			},
			numaflowtest.Message{
				Value:   otlptest.Numbered(convert.Traces, 1, 1),
				Headers: map[string]string{"X-B3-TraceId": b3Trace, "X-B3-SpanId": senderSpan, "X-B3-Sampled": "1"},
			},
		))
		want := []string{"udf.sink.process", "numaflow." + string(e.topology) + ".sink.write", "numaflow.vertex.process"}
		if e.topology == numaflowtest.Pipeline {
			want = append(want, "numaflow.vertex.process")
		}
		e.until("both records are written", func() bool { return e.written() >= 2 })
		records := e.Read(e.Topic(convert.Traces))
		for _, record := range records {
			number, err := otlptest.Number(convert.Traces, format, record.Value)
			must(t, err)
			// A record's header names the sink's span.
			header := strings.Split(sinktest.Header(record, "traceparent"), "-")
			if len(header) != 4 || header[1] != traces[number] {
				t.Fatalf("the record's traceparent is %q, want trace %s", header, traces[number])
			}
			if got := e.ancestry(header[1], header[2]); !slices.Equal(got, want) {
				t.Errorf("from the record up to the sender the spans are %q, want %q", got, want)
			}
		}
	})
}

// ancestry waits for a span and its ancestors below the sender's, and names them.
func (e *example) ancestry(traceID, spanID string) (names []string) {
	for spanID != senderSpan {
		var found sinktest.Span
		e.until("the parent of "+strings.Join(names, ", ")+" is exported", func() bool {
			for _, span := range e.collector.Spans(0) {
				if hex.EncodeToString(span.TraceId) == traceID && hex.EncodeToString(span.SpanId) == spanID {
					found = span
				}
			}
			return found.Span != nil
		})
		names = append(names, found.Name)
		spanID = hex.EncodeToString(found.ParentSpanId)
	}
	return names
}

func TestNumaflowLosesNothingWhenKilled(t *testing.T) {
	inEach(t, builtInSources, sinkImage(t), func(t *testing.T, e *example) {
		must(t, e.send(batch(0)...))
		e.awaitItems(perBatch)
		batches := 1
		// kill returns the number of records that the kill had written twice.
		kill := func(name string, victim *pod.Container) int {
			surplus := e.written() - batches*perBatch
			batches = e.killUnderLoad(victim, batches)
			e.awaitItems(batches * perBatch)
			doubled := e.written() - batches*perBatch - surplus
			t.Logf("killed %s: all %d items have arrived, %d more of them twice", name, batches*perBatch, doubled)
			return doubled
		}
		// Doubled records prove that the sink died with a batch partly written.
		for doubled := 0; doubled == 0; {
			doubled = kill("the sink", e.sink.Containers[sinkContainer])
		}
		kill("Numaflow beside the sink", e.sink.Containers[pod.Numa])
		if e.source != e.sink {
			kill("Numaflow at the source", e.source.Containers[pod.Numa])
		}
		if dead := len(e.Read(e.DeadLetterTopic())); dead > 0 {
			t.Errorf("there are %d dead letters", dead)
		}
	})
}

// killUnderLoad sends batches, numbered from next on, and kills a container
// while they flow. It returns the number of the first batch that it did not send.
func (e *example) killUnderLoad(victim *pod.Container, next int) int {
	before, restarts := e.written(), victim.Restarts()
	var killed atomic.Bool
	sent := make(chan error, 1)
	go func() {
		var err error
		// The last batch starts after the kill, and so needs the restarted pod.
		for last := false; !last && err == nil; next++ {
			last = killed.Load()
			err = e.send(batch(next)...)
		}
		sent <- err
	}()
	e.until("batches are flowing", func() bool { return e.written() > before })
	members := e.members(e.Ctx)
	// Records that have only just appeared are likely to be part of a batch.
	before = e.written()
	e.until("more is written", func() bool { return e.written() > before })
	must(e.t, victim.Process().Kill())
	killed.Store(true)
	e.evict(e.Ctx, members)
	must(e.t, <-sent)
	e.until("the container has restarted", func() bool { return victim.Restarts() > restarts })
	return next
}

// written counts the records in the signals' topics, of which some may be missing.
func (e *example) written() (total int) {
	ends, _ := e.Admin.ListEndOffsets(e.Ctx, e.topics()...)
	ends.Each(func(end kadm.ListedOffset) { total += max(0, int(end.Offset)) })
	return total
}

// awaitItems returns once the topics hold every item numbered below n.
func (e *example) awaitItems(n int) {
	counted := n - 1
	e.until("every item has arrived", func() bool {
		written := e.written()
		if written <= counted {
			return false
		}
		counted = written
		arrived := make([]bool, n)
		for _, signal := range signals {
			for _, record := range e.Read(e.Topic(signal)) {
				number, err := otlptest.Number(signal, format, record.Value)
				must(e.t, err)
				arrived[number] = true
			}
		}
		return !slices.Contains(arrived, false)
	})
}

func TestNumaflowMonoVertexNeedsNoTopics(t *testing.T) {
	e := startExample(t, kafkaMonoVertex, sinkImage(t))
	e.until("the source has joined its group", func() bool { return len(e.members(e.Ctx)) > 0 })
	for n, topic := range sourceTopics {
		e.until("the source has made "+topic, func() bool { return e.Partitions(topic) > 0 })
		must(t, e.produce(topic, numaflowtest.Message{Value: otlptest.Numbered(signals[n], n, 1)}))
	}
	e.awaitItems(len(sourceTopics))
	t.Logf("Numaflow restarted %d times", e.source.Containers[pod.Numa].Restarts())
}

func TestNumaflowHTTPSourceCarriesItsLargestBody(t *testing.T) {
	e := startExample(t, httpPipeline, sinkImage(t))
	// This body is too large for a buffer service at its default.
	paddings := slices.Repeat([]int{100 << 10}, 19)
	must(t, e.send(numaflowtest.Message{Value: otlptest.Protobuf(otlptest.NumberedRequest(convert.Logs, 0, paddings...))}))
	e.awaitItems(len(paddings))
}
