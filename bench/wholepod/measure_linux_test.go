package wholepod

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/bench/internal/usage"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// A run is one measurement of one contender.
type run struct {
	load
	programs, broker, topic string
	requests                [][]byte
}

// A sample is its result. CPU is in microseconds, and it and bytes are for each span.
type sample struct {
	cpu                              map[string]float64 // by role
	total, brokerCPU, bytes, peakMiB float64
	spansPerSecond, p50, p99         float64
}

func (r *run) measure(b *testing.B, who contender) sample {
	client, err := kgo.NewClient(kgo.SeedBrokers(r.broker), kgo.ConsumeTopics(r.topic), kgo.FetchMaxWait(50*time.Millisecond))
	must(b, err)
	defer client.Close()
	client.PauseFetchTopics(r.topic)
	admin := kadm.NewClient(client)
	const partitions = 3
	_, err = admin.CreateTopic(b.Context(), partitions, 1, nil, r.topic)
	must(b, err)
	defer func() { _, _ = admin.DeleteTopic(context.Background(), r.topic) }()

	to, processes := who.start(b, r)
	broker := childNamed(b, "java")
	n := min(*spans/r.spans, *spans/10)
	warmUp := n / 8
	to.send(b, r.requests, warmUp, r.senders)
	r.settledBytes(b, admin, who)

	s := sample{cpu: map[string]float64{}}
	charge := func(sign float64) {
		each := sign / float64(n*r.spans) / float64(time.Microsecond)
		for _, p := range processes {
			s.cpu[p.role] += each * float64(usage.CPU(p.pid))
		}
		s.brokerCPU += each * float64(usage.CPU(broker))
	}
	charge(-1)
	start := time.Now()
	latencies := to.send(b, r.requests, n, r.senders)
	s.spansPerSecond = float64(n*r.spans) / time.Since(start).Seconds()
	written := r.settledBytes(b, admin, who)
	charge(1)

	sent := (warmUp + n) * r.spans
	s.bytes = float64(written) / float64(sent)
	s.p50, s.p99 = latencies[n/2].Seconds()*1000, latencies[n*99/100].Seconds()*1000
	for _, p := range processes {
		s.peakMiB += usage.PeakMiB(p.pid)
	}
	for _, cpu := range s.cpu {
		s.total += cpu
	}
	if arrived := r.arrived(b, client, who); arrived != sent {
		b.Fatalf("%d of %d spans arrived", arrived, sent)
	}
	return s
}

// settledBytes returns the topic's size on disk, once the contender has stopped writing.
func (r *run) settledBytes(b *testing.B, admin *kadm.Client, who contender) (size int64) {
	for before := int64(-1); size != before || size == 0; time.Sleep(400 * time.Millisecond) {
		dirs, err := admin.DescribeAllLogDirs(b.Context(), kadm.TopicsSet{r.topic: {0: {}, 1: {}, 2: {}}})
		must(b, err)
		before, size = size, 0
		for _, ofBroker := range dirs {
			size += ofBroker.Size()
		}
		if !who.early || size == before && size > 0 {
			break
		}
	}
	return size
}

// arrived counts the spans in the topic.
func (r *run) arrived(b *testing.B, client *kgo.Client, who contender) (spans int) {
	ends, err := kadm.NewClient(client).ListEndOffsets(b.Context(), r.topic)
	must(b, cmp.Or(err, ends.Error()))
	records := 0
	ends.Each(func(end kadm.ListedOffset) { records += int(end.Offset) })
	if !who.packed {
		return records
	}
	client.ResumeFetchTopics(r.topic)
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	for records > 0 {
		fetches := client.PollFetches(ctx)
		must(b, fetches.Err())
		for record := range fetches.RecordsAll() {
			records--
			spans += spansIn(record.Value, r.format)
		}
	}
	return spans
}

func spansIn(request []byte, format string) (spans int) {
	if format == "json" {
		return bytes.Count(request, []byte(`"startTimeUnixNano"`))
	}
	shape := otlp.Shapes[otlp.Traces]
	for resources := wire.Elements(request, shape.Resources.Tag); resources.Next(); {
		for scopes := wire.Elements(resources.Value, shape.Resource.List.Tag); scopes.Next(); {
			for items := wire.Elements(scopes.Value, shape.Scope.List.Tag); items.Next(); {
				spans++
			}
		}
	}
	return spans
}

// childNamed returns the ID of a process that this one has started.
func childNamed(b *testing.B, name string) int {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // the process may have gone
		// The fields are the ID, the name in brackets, the state and the parent's ID.
		fields := strings.Fields(string(stat))
		if len(fields) > 3 && strings.HasPrefix(fields[1], "("+name) && fields[3] == fmt.Sprint(os.Getpid()) {
			pid, _ := strconv.Atoi(fields[0])
			return pid
		}
	}
	b.Fatalf("no child process is named %s", name)
	return 0
}
