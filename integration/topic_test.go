package integration

import (
	"bytes"
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestTopicsDeletedAndRecreated(t *testing.T) {
	s := newScene(t)
	stream := s.dial()
	s.write(stream, batch(0))

	deleted, err := s.Admin.DeleteTopics(s.Ctx, s.topics()...)
	must(t, cmp.Or(err, deleted.Error()))
	s.until("the topics are gone", func() bool {
		return !slices.ContainsFunc(s.topics(), func(topic string) bool { return s.Partitions(topic) > 0 })
	})
	// One comes back with fewer partitions, one with more, and one is left to the sink.
	s.CreateTopic(s.Topic(convert.Traces), 1, nil)
	s.CreateTopic(s.Topic(convert.Metrics), 5, nil)

	s.write(stream, batch(1))
	s.write(stream, batch(2))
	s.expect(1, 2)
}

func TestRecordsAtAndOverTheTopicLimit(t *testing.T) {
	const bodySize = 100_000
	s := newScene(t)

	// A topic with room to spare shows how large the two records are.
	s.CreateTopic(s.Topic(convert.Logs), 1, nil)
	s.write(s.dial(), sinktest.Messages(noisyLog(bodySize)))
	s.write(s.dial(), sinktest.Messages(noisyLog(bodySize+1)))
	samples := s.Read(s.Topic(convert.Logs))
	if len(samples) != 2 || batchSize(samples[1]) != batchSize(samples[0])+1 {
		t.Fatalf("%d samples, want two that are one byte apart", len(samples))
	}

	cfg := s.Config(format)
	cfg.Set("LOGS_TOPIC", cfg.Get("LOGS_TOPIC")+"-tight")
	s.CreateTopic(cfg.Get("LOGS_TOPIC"), 1, map[string]*string{"max.message.bytes": new(strconv.Itoa(batchSize(samples[0])))})
	s.write(s.Start(cfg).Dial(), sinktest.Messages(noisyLog(bodySize), noisyLog(bodySize+1), noisyLog(bodySize)))

	records := s.Read(cfg.Get("LOGS_TOPIC"))
	if len(records) != 2 || !slices.Equal(records[0].Value, samples[0].Value) || !slices.Equal(records[1].Value, samples[0].Value) {
		t.Errorf("%d records, want the two that are exactly at the limit", len(records))
	}
	letters := s.Read(s.DeadLetterTopic())
	if len(letters) != 1 || !bytes.Contains(letters[0].Value, noise(bodySize+1)) || sinktest.Header(letters[0], deadletter.HeaderTopic) != cfg.Get("LOGS_TOPIC") {
		t.Errorf("%d dead letters, want one that holds the log that is a byte over", len(letters))
	}

	// The broker draws the line in the same place.
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Brokers...), kgo.ProducerBatchCompression(kgo.NoCompression()))
	must(t, err)
	defer client.Close()
	over := &kgo.Record{Topic: cfg.Get("LOGS_TOPIC"), Key: samples[1].Key, Value: samples[1].Value, Headers: samples[1].Headers}
	if err := client.ProduceSync(s.Ctx, over).FirstErr(); !errors.Is(err, kerr.MessageTooLarge) {
		t.Errorf("writing the larger record directly: %v, want MESSAGE_TOO_LARGE", err)
	}
}

// noise returns seeded bytes that do not compress.
func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // it never fails
	return b
}

func noisyLog(size int) []byte {
	request := otlptest.NumberedRequest(convert.Logs, 0, 0).(*logspb.LogsData)
	request.ResourceLogs[0].ScopeLogs[0].LogRecords[0].Body = &commonpb.AnyValue{Value: &commonpb.AnyValue_BytesValue{BytesValue: noise(size)}}
	return otlptest.Protobuf(request)
}

// batchSize encodes an uncompressed batch of one record and returns its length.
func batchSize(r *kgo.Record) int {
	record := kmsg.Record{Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		record.Headers = append(record.Headers, kmsg.Header{Key: h.Key, Value: h.Value})
	}
	record.Length = int32(len(record.AppendTo(nil)) - 1) // less the length field, while that is zero
	return len((&kmsg.RecordBatch{Records: record.AppendTo(nil)}).AppendTo(nil))
}
