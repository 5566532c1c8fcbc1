//go:build integration

package integration

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest/pod"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

type fault struct {
	name   string
	strike func()
}

// faults lists a SIGTERM of each pod, a SIGKILL of each process, and an outage.
func (e *example) faults() []fault {
	replace := func(p *pod.Pod) func() { return func() { must(e.t, p.Replace(e.Ctx)) } }
	kill := func(p *pod.Pod, container string) func() {
		return func() { must(e.t, p.Containers[container].Process().Kill()) }
	}
	faults := []fault{
		{"SIGTERM of the source's pod", replace(e.source)},
		{"SIGKILL of the source", kill(e.source, sourceContainer)},
		{"SIGKILL of Numaflow beside the source", kill(e.source, pod.Numa)},
		{"SIGKILL of the sink", kill(e.sink, sinkContainer)},
	}
	if e.sink != e.source {
		faults = append(faults,
			fault{"SIGKILL of Numaflow beside the sink", kill(e.sink, pod.Numa)},
			fault{"SIGTERM of the sink's pod", replace(e.sink)},
		)
	}
	return append(faults, fault{"SIGKILL of the broker", func() { e.outage()() }})
}

func TestSourceLosesNothing(t *testing.T) {
	const items, perRequest, senders = 100_000, 100, 8
	inEach(t, otlpSources, sinkImage(t), func(t *testing.T, e *example) {
		protocols := []exporter{e.overHTTP, e.overGRPC()}
		faults := e.faults()
		for i, f := range faults {
			first, end := i*(items/perRequest)/len(faults), (i+1)*(items/perRequest)/len(faults)
			began, before := time.Now(), e.written()
			struck := make(chan struct{})
			var taken, retries atomic.Int64
			send := func() error {
				for {
					n := first + int(taken.Add(1)) - 1
					if n >= end {
						return nil
					}
					// The last requests follow the fault, and so need the recovery.
					if n >= end-senders {
						select {
						case <-struck:
						case <-e.Ctx.Done():
						}
					}
					signal := signals[n%len(signals)]
					m := numaflowtest.Message{Value: otlptest.Numbered(signal, n*perRequest, perRequest)}
					tries, err := e.export(protocols[n%len(protocols)], signal, m)
					if err != nil {
						return err
					}
					retries.Add(int64(tries - 1))
				}
			}
			var group errgroup.Group
			for range senders {
				group.Go(send)
			}
			e.until("requests are flowing", func() bool { return e.written() > before })
			f.strike()
			close(struck)
			must(t, group.Wait())
			e.until("the records are written", func() bool { return e.written() >= end*perRequest })
			t.Logf("%s: %d retries, %s", f.name, retries.Load(), time.Since(began).Round(time.Millisecond))
		}
		e.awaitItems(items)
		t.Logf("all %d items have arrived, in %d records", items, e.written())
		if dead := len(e.Read(e.DeadLetterTopic())); dead > 0 {
			t.Errorf("there are %d dead letters", dead)
		}
	})
}

// The Pipeline example leaves its buffer service at the default of 1 MiB a message.
func TestSourcePassesLargeRequests(t *testing.T) {
	inEach(t, otlpSources, sinkImage(t), func(t *testing.T, e *example) {
		paddings := slices.Repeat([]int{64 << 10}, 128) // 8 MiB
		protocols := []exporter{e.overHTTP, e.overGRPC()}
		for i, protocol := range protocols {
			request := otlptest.NumberedRequest(convert.Traces, i*len(paddings), paddings...)
			_, err := e.export(protocol, convert.Traces, numaflowtest.Message{Value: otlptest.Protobuf(request)})
			must(t, err)
		}
		items := len(protocols) * len(paddings)
		if e.topology == numaflowtest.Pipeline {
			e.expectEmptiedBuffer()
		}
		if written := e.written(); written < items {
			t.Errorf("everything is acknowledged, but Kafka has %d of %d items", written, items)
		}
		e.awaitItems(items)
	})
}

// expectEmptiedBuffer requires a buffer that keeps what is undelivered, and nothing else.
func (e *example) expectEmptiedBuffer() {
	e.until("the buffer is empty", func() bool {
		info, err := e.sink.Buffer.Info(e.Ctx)
		must(e.t, err)
		return info.State.LastSeq > 0 && info.State.Msgs == 0
	})
	if age := e.sink.Buffer.CachedInfo().Config.MaxAge; age != 0 {
		e.t.Errorf("the buffer discards undelivered messages after %s", age)
	}
}
