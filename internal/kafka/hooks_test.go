package kafka_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/kafka"
)

type onBuffered func(*kgo.Record)

func (hook onBuffered) OnProduceRecordBuffered(r *kgo.Record) { hook(r) }

func TestHooksMayChangeRecords(t *testing.T) {
	type spanKey struct{}
	for name, hook := range map[string]onBuffered{
		"a derived context":    func(r *kgo.Record) { r.Context = context.WithValue(r.Context, spanKey{}, "span") },
		"an unrelated context": func(r *kgo.Record) { r.Context = context.TODO() },
		"a header":             func(r *kgo.Record) { r.Headers = append(r.Headers, kgo.RecordHeader{Key: "span", Value: r.Key}) },
	} {
		t.Run(name, func(t *testing.T) {
			const spans = 20
			s := newScene(t, kgo.WithHooks(hook))
			s.CreateTopic("spans", 8, nil)
			topic, done := s.topic("spans"), make(outcome, spans)
			shared := make([]kgo.RecordHeader, 0, 1)
			for i := range spans {
				record := kgo.Record{Key: fmt.Append(nil, "trace/", i), Headers: shared}
				topic.Produce(&kafka.Record{Record: record, ByTrace: true, Ack: done})
			}
			for range spans {
				s.must(<-done)
			}
			written := s.Read("spans")
			if len(written) != spans {
				t.Fatalf("%d records, want %d", len(written), spans)
			}
			for _, r := range written {
				if r.Partition != written[0].Partition {
					t.Errorf("%s is not in its trace's partition", r.Key)
				}
				if len(r.Headers) > 0 && string(r.Headers[0].Value) != string(r.Key) {
					t.Errorf("%s has the header of %s", r.Key, r.Headers[0].Value)
				}
			}
		})
	}
}

func TestNothingIsAllocatedPerRecord(t *testing.T) {
	const count = 10_000
	s := newScene(t)
	topic, done := s.topic("spans"), make(outcome, count)
	records, key := make([]kafka.Record, count), []byte("trace/span")
	allocations := testing.AllocsPerRun(5, func() {
		for i := range records {
			records[i] = kafka.Record{Record: kgo.Record{Key: key}, ByTrace: true, Ack: done}
			topic.Produce(&records[i])
		}
		for range records {
			s.must(<-done)
		}
	})
	// The count takes in the broker and each request.
	if allocations > count/2 {
		t.Errorf("%.0f allocations for %d records", allocations, count)
	}
}
