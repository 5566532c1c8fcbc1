package sinker_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// randomRequest joins plain and odd requests, some twice, so that resources and scopes recur.
func randomRequest(random *rand.Rand, signal convert.Signal) proto.Message {
	parts := []proto.Message{
		otlptest.Workload(signal, random.Uint64(), 1+random.IntN(60)),
		otlptest.Workload(signal, random.Uint64(), 1+random.IntN(5)),
		otlptest.Edge(signal, random.Uint64(), random.Float64()/2),
	}
	request := otlptest.NewRequest(signal)
	for range 1 + random.IntN(5) {
		proto.Merge(request, parts[random.IntN(len(parts))])
	}
	return request
}

const anyPartition = -1

// placesOf returns the partition of each leaf in records of the default layout.
func placesOf(t *testing.T, signal convert.Signal, records []*kgo.Record) map[string]int32 {
	t.Helper()
	places := map[string]int32{}
	for _, rec := range records {
		leaves, err := otlptest.RecordLeaves(signal, rec.Value)
		must(t, err)
		for _, leaf := range leaves {
			places[leaf] = rec.Partition
			if rec.Key == nil {
				places[leaf] = anyPartition
			}
		}
	}
	return places
}

func TestBatchesHoldTheSameItems(t *testing.T) {
	t.Parallel()
	for seed := range uint64(48) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 15))
			signal, format := convert.Signals[seed%3], plainFormats[seed/3%2]
			keys := output.Keys[signal]
			key, limit, partitions := keys[random.IntN(len(keys))], 1500<<random.IntN(9)+random.IntN(1500), 1+random.Int32N(7)
			t.Logf("%s as %s, key %s, limit %d, %d partitions", signal, format, key, limit, partitions)
			payload := otlptest.Protobuf(randomRequest(random, signal))
			want, err := otlptest.Leaves(signal, payload)
			must(t, err)

			rig := sinktest.NewFake(t)
			rig.CreateTopic("plain", partitions, nil)
			rig.CreateTopic("batch", partitions, limitOf(limit))
			plain, batch := rig.Config(convert.FormatProtobuf), batched(rig, format)
			plain.Set(settingOf(signal, "TOPIC"), "plain")
			batch.Set(settingOf(signal, "TOPIC"), "batch")
			// The two get different spellings, on which neither items nor keys may depend.
			respelled := otlptest.RespellWire(signal, payload, otlptest.WireShuffled|otlptest.WireRepeated|otlptest.WirePadded|otlptest.WireUnknown, seed)
			spellings, untidy := map[*sinktest.Config][]byte{&plain: respelled, &batch: payload}, seed/6%2 == 1
			if untidy {
				spellings[&plain], spellings[&batch] = payload, respelled
			}
			for cfg, spelling := range spellings {
				cfg.Set(settingOf(signal, "KEY"), key)
				cfg.Set("SIGNAL", signal)
				rig.Start(*cfg).Dial().Deliver(spelling)
			}

			places := placesOf(t, signal, rig.Read("plain"))
			var got []string
			sizes := map[int32][]int{} // of the records for each partition, or for any
			for _, rec := range rig.Read("batch") {
				// Bytes are copied, so a resource that is spelled in two ways counts as two.
				if err := otlptest.CheckBatch(signal, format, rec.Value); !untidy || !errors.Is(err, otlptest.ErrRepeated) {
					must(t, err)
				}
				if size := kafka.Size(0, len(rec.Value), nil); size > limit || rec.Key != nil {
					t.Errorf("a record of %d bytes with the key %q", size, rec.Key)
				}
				leaves, err := otlptest.Leaves(signal, rec.Value)
				must(t, err)
				for _, leaf := range leaves {
					if place, known := places[leaf]; !known || place != anyPartition && place != rec.Partition {
						t.Fatalf("on partition %d, want %d (sent: %v): %.2000s", rec.Partition, place, known, leaf)
					}
				}
				got = append(got, leaves...)
				sizes[places[leaves[0]]] = append(sizes[places[leaves[0]]], len(rec.Value))
			}
			for _, letter := range rig.Read(rig.DeadLetterTopic()) {
				leaves, err := otlptest.Leaves(signal, letter.Value)
				must(t, err)
				got = append(got, leaves...)
				reason := sinktest.Header(letter, "otelsink.reason")
				tooLarge := reason == "item_too_large" && limit < 100_000
				if !tooLarge && !strings.Contains(sinktest.Header(letter, "otelsink.error"), "ID of the wrong length") {
					t.Errorf("a dead letter for the reason %q", reason)
				}
			}
			slices.Sort(got)
			slices.Sort(want)
			if !slices.Equal(got, want) {
				t.Errorf("%d leaves differ from the %d that were sent", len(got), len(want))
			}
			for place, sizes := range sizes {
				wantFewRecords(t, place, sizes, limit)
			}
		})
	}
}

// wantFewRecords allows what filling one record after another can come to: a single
// record if that holds everything, and otherwise records that are half full on average.
func wantFewRecords(t *testing.T, place int32, sizes []int, limit int) {
	t.Helper()
	const framing = 700 // Kafka's own, and the sink's margin for it
	total, room := 0, limit-framing
	for _, size := range sizes {
		total += size
	}
	if len(sizes) > 1 && total <= room || len(sizes) > 1+2*total/room {
		t.Errorf("partition %d has records of %v bytes", place, sizes)
	}
}
