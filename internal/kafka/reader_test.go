package kafka_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

// A shelf is a topic with four records in each of partitions 0 and 2, and none
// in partition 1. No fetch has room for two of them.
type shelf struct {
	*sinktest.Rig
	t      *testing.T
	topic  string
	reader *kafka.Reader
	ranges []kafka.Range
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newShelf(t *testing.T, rig *sinktest.Rig) *shelf {
	s := &shelf{Rig: rig, t: t, topic: rig.DeadLetterTopic()}
	s.CreateTopic(s.topic, 3, nil)
	value := make([]byte, 600<<10)
	rand.Read(value)
	var records []*kgo.Record
	for i := range int32(8) {
		records = append(records, &kgo.Record{Partition: i % 2 * 2, Value: value})
	}
	must(t, s.client().ProduceSync(s.Ctx, records...).FirstErr())
	var err error
	s.reader, err = kafka.NewReader([]kgo.Opt{kgo.SeedBrokers(s.Brokers...)}, time.Minute)
	must(t, err)
	t.Cleanup(s.reader.Close)
	s.ranges, err = s.reader.Ranges(s.Ctx, s.topic)
	must(t, err)
	return s
}

func (s *shelf) client(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(s.Brokers...), kgo.DefaultProduceTopic(s.topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	must(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}

// want reads ranges, calling each after every record, and checks the positions.
func (s *shelf) want(positions string, ranges []kafka.Range, each func()) {
	s.t.Helper()
	var got []string
	must(s.t, s.reader.Read(s.Ctx, ranges, func(r *kgo.Record) error {
		got = append(got, fmt.Sprintf("%d/%d", r.Partition, r.Offset))
		each()
		return nil
	}))
	if !slices.Equal(got, strings.Fields(positions)) {
		s.t.Errorf("read %v, want %s", got, positions)
	}
}

const everything = "0/0 0/1 0/2 0/3 2/0 2/1 2/2 2/3"

func TestReaderReadsOnlyItsRanges(t *testing.T) {
	s := newShelf(t, sinktest.New(t))
	must(t, s.client().ProduceSync(s.Ctx, &kgo.Record{}, &kgo.Record{}, &kgo.Record{}).FirstErr())
	s.want(everything, s.ranges, func() {
		s.want("0/5", []kafka.Range{{Topic: s.topic, Start: 5, End: 6}}, func() {})
	})
	if ranges, err := s.reader.Ranges(s.Ctx, s.topic+"-missing"); len(ranges) != 0 || err != nil {
		t.Errorf("a missing topic has %v, %v", ranges, err)
	}
}

func TestReaderFollowsLeaders(t *testing.T) {
	s := newShelf(t, sinktest.NewFake(t, kfake.NumBrokers(3)))
	s.want(everything, s.ranges, func() {
		must(t, s.Cluster.MoveTopicPartition(s.topic, 0, (s.Cluster.LeaderFor(s.topic, 0)+1)%3))
	})
}

func TestReaderPassesOverDeletedRecords(t *testing.T) {
	s := newShelf(t, sinktest.NewFake(t))
	must(t, s.Cluster.DeleteRecords(s.topic, 0, 4))
	must(t, s.Cluster.DeleteRecords(s.topic, 2, 2))
	s.want("2/2 2/3", s.ranges, func() {})
}

func TestReaderEndsAtATransactionMarker(t *testing.T) {
	s := newShelf(t, sinktest.NewFake(t))
	client := s.client(kgo.TransactionalID("t"))
	must(t, client.BeginTransaction())
	must(t, client.ProduceSync(s.Ctx, &kgo.Record{Partition: 1}).FirstErr())
	must(t, client.EndTransaction(s.Ctx, kgo.TryCommit))
	s.want("1/0", []kafka.Range{{Topic: s.topic, Partition: 1, End: 2}}, func() {})
}

func TestReaderReportsARefusal(t *testing.T) {
	s := newShelf(t, sinktest.NewFake(t))
	s.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed})
	err := s.reader.Read(s.Ctx, s.ranges, func(*kgo.Record) error { return nil })
	if !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("got %v", err)
	}
}

func TestReaderRefusesABatchThatInflatesTooFar(t *testing.T) {
	s := newShelf(t, sinktest.NewFake(t))
	client := s.client(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(256<<20), kgo.BrokerMaxWriteBytes(512<<20))
	must(t, client.ProduceSync(s.Ctx, &kgo.Record{Partition: 1, Value: make([]byte, 129<<20)}).FirstErr())
	err := s.reader.Read(s.Ctx, []kafka.Range{{Topic: s.topic, Partition: 1, End: 1}}, func(*kgo.Record) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "at 1/0: its batch inflates to more than the limit of 128 MiB") {
		t.Errorf("got %v", err)
	}
}
