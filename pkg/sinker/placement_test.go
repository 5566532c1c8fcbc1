package sinker_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestKeysAndPartitions(t *testing.T) {
	t.Parallel()
	// Partitions out of 12, computed apart from any Kafka client.
	vectors := map[string]struct{ fnv, murmur2 int32 }{
		"5b8efff798038103d269b633813fc60c": {3, 4},
		"4bf92f3577b34da6a3ce929d0e0e4736": {2, 2},
		"0af7651916cd43dd8448eb211c80319c": {1, 7},
	}
	rig := sinktest.New(t)
	cfg := rig.Config(convert.FormatProtobuf)
	cfg.Set("TOPIC_PARTITIONS", 12)
	stream := rig.Start(cfg).Dial()

	want := map[convert.Signal]map[string]int32{convert.Traces: {}, convert.Metrics: {}}
	for id, partition := range vectors {
		for _, spanID := range []string{"00f067aa0ba902b7", "eee19b7ec3c1b174"} {
			stream.Deliver(payload("Spans", span(strings.ToUpper(id), spanID)))
			want[convert.Traces][id+"/"+spanID] = partition.fnv
		}
		stream.Deliver(payload("Metrics", gauge(id)))
		want[convert.Metrics][id] = partition.murmur2
	}
	for signal, partitions := range want {
		got := map[string]int32{}
		for _, rec := range rig.Read(rig.Topic(signal)) {
			got[string(rec.Key)] = rec.Partition
		}
		if !maps.Equal(got, partitions) {
			t.Errorf("%s: partitions by key are %v, want %v", signal, got, partitions)
		}
	}
}

func TestKeylessRecordsAreSpread(t *testing.T) {
	t.Parallel()
	const batches, each = 60, 100
	spans := make([]string, each)
	for i := range spans {
		spans[i] = span("", "00f067aa0ba902b7")
	}
	rig := sinktest.New(t)
	stream := rig.Start(rig.Config(convert.FormatJSON)).Dial()
	for i := range batches {
		stream.Deliver(logs(fmt.Sprint(i), each), payload("Spans", spans...))
	}
	for _, signal := range []convert.Signal{convert.Logs, convert.Traces} {
		var counts [3]int
		for _, rec := range rig.Read(rig.Topic(signal)) {
			if rec.Key != nil {
				t.Fatalf("%s: key %q, want none", signal, rec.Key)
			}
			counts[rec.Partition]++
		}
		if share := batches * each / len(counts); min(counts[0], counts[1], counts[2]) < share/2 {
			t.Errorf("%s: records by partition are %v, want about %d each", signal, counts, share)
		}
	}
}

func TestTopicsAreCreatedAtFirstUse(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	rig.CreateTopic(rig.Topic(convert.Metrics), 5, nil)
	rig.Start(rig.Config(convert.FormatJSON)).Dial().Deliver(logs("a", 1), payload("Metrics", gauge("g")))
	for topic, want := range map[string]int{
		rig.Topic(convert.Logs): 3, rig.Topic(convert.Metrics): 5, rig.Topic(convert.Traces): 0, rig.DeadLetterTopic(): 0,
	} {
		if got := rig.Partitions(topic); got != want {
			t.Errorf("%s has %d partitions, want %d", topic, got, want)
		}
	}
}

func TestTopicCreationOff(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	topic := rig.Topic(convert.Logs)
	cfg := rig.Config(convert.FormatJSON)
	cfg.Set("CREATE_TOPICS", false)
	cfg.Set("TIMEOUT", time.Second)
	stream := rig.Start(cfg).Dial()

	batch := sinktest.Messages(logs("a", 4))
	stream.Expect(sinkpb.Status_FAILURE, batch)
	if rig.Partitions(topic)+rig.Partitions(rig.DeadLetterTopic()) != 0 {
		t.Fatal("a topic was created")
	}
	rig.CreateTopic(topic, 1, nil)
	if _, err := stream.Write(rig.Ctx, batch); err != nil {
		t.Fatal(err)
	}
	if n := len(rig.Read(topic)); n != 4 {
		t.Errorf("%d records once the topic exists, want 4", n)
	}
}

func TestRecordsTakeNoTimeOrHeadersFromTheMessage(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	batch := sinktest.Messages(logs("from 1970", 1))
	batch[0].EventTime = time.Unix(1, 0)
	batch[0].Headers = map[string]string{"cookie": "secret"}

	before := time.Now().Truncate(time.Millisecond)
	rig.Start(rig.Config(convert.FormatJSON)).Dial().Expect(sinkpb.Status_SUCCESS, batch)
	after := time.Now()

	rec := only(t, rig.Read(rig.Topic(convert.Logs)))
	if rec.Timestamp.Before(before) || rec.Timestamp.After(after) || len(rec.Headers) > 0 {
		t.Errorf("timestamp %v, headers %v; want between %v and %v, and none", rec.Timestamp, rec.Headers, before, after)
	}
}
