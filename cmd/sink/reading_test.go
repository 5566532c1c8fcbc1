package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// postInTwoParts posts letters of one log each, all first parts first.
func (o operator) postInTwoParts(n int) {
	records := make([]*kgo.Record, 2*n)
	for i := range n {
		key, value := fmt.Append(nil, i), otlptest.Numbered(convert.Logs, i, 1)
		l := deadletter.Letter{ID: deadletter.ContentID(value), Reason: "too_deep", Time: time.Now()}
		records[i] = &kgo.Record{Key: key, Value: value[:len(value)/2], Headers: l.Headers(1, 2)}
		records[n+i] = &kgo.Record{Key: key, Value: value[len(value)/2:], Headers: l.Headers(2, 2)}
	}
	o.post(records...)
}

// postCompressible posts letters of 900 KiB that zstd makes next to nothing of.
func (o operator) postCompressible(n int) {
	value := make([]byte, 900<<10)
	var records []*kgo.Record
	for i := range n {
		records = append(records, o.letter(fmt.Sprint(i), value, 1))
	}
	o.post(records...)
}

// Any broker may be asked for metadata, and a frozen one takes 10 s not to answer.
func TestReplayDoesNotLookForBrokersForEachLetter(t *testing.T) {
	const letters = 100
	o := operator{sinktest.NewFake(t, kfake.NumBrokers(3)), t, sinktest.Build(t)}
	o.postInTwoParts(letters)
	lookups := o.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: o.DeadLetterTopic(), Observe: true, Count: -1})
	o.run("replay", 0, "100 replayed.")
	if n := lookups.Hits(); n == 0 || n > 10 {
		t.Errorf("the dead-letter topic was looked up %d times", n)
	}
	o.wantRecords(o.Topic(convert.Logs), letters)
}

// relay passes a connection on to an address, until either end closes.
func relay(ctx context.Context, from net.Conn, address string) {
	defer func() { _ = from.Close() }()
	to, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}()
	_, _ = io.Copy(from, to)
}

// An address in BROKERS that the cluster does not list may be a frozen broker's.
func TestReplayLeavesAnAddressThatTheClusterDoesNotList(t *testing.T) {
	o := operator{sinktest.NewFake(t), t, sinktest.Build(t)}
	o.postInTwoParts(10)
	unlisted, err := new(net.ListenConfig).Listen(o.Ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unlisted.Close() }()
	var calls atomic.Int64
	go func() {
		for {
			conn, err := unlisted.Accept()
			if err != nil {
				return
			}
			calls.Add(1)
			go relay(o.Ctx, conn, o.Brokers[0])
		}
	}()
	o.run("replay --brokers="+unlisted.Addr().String(), 0, "10 replayed.")
	if n := calls.Load(); n != 1 {
		t.Errorf("it was called %d times, want only the first", n)
	}
}

// A heapWatcher is an output that notes the live heap at its first write.
type heapWatcher struct {
	strings.Builder
	heap int64
}

func (w *heapWatcher) Write(p []byte) (int, error) {
	if w.Len() == 0 {
		w.heap = liveHeap()
	}
	return w.Builder.Write(p)
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestListDoesNotInflateAWholeFetch(t *testing.T) {
	o := operator{Rig: sinktest.NewFake(t), t: t}
	o.postCompressible(150)
	var out heapWatcher
	before := liveHeap()
	status := run(o.Ctx, []string{"dead-letters", "list"}, process{o.environ(), &out, io.Discard})
	if n := strings.Count(out.String(), "waiting"); status != 0 || n != 150 {
		t.Fatalf("status %d, and %d letters listed", status, n)
	}
	if held := out.heap - before; held > 32<<20 {
		t.Errorf("%d MiB were held when the first letter was listed", held>>20)
	}
}
