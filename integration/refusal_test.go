//go:build integration

package integration

import (
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

type acknowledgements chan error

func (a acknowledgements) Acknowledge(err error) { a <- err }

// Each refusal raises the epoch of the client that both topics share, while the
// healthy topic has batches on their way.
func TestRefusalsLeaveAnotherTopicWholeAndInOrder(t *testing.T) {
	const refusals, records = 50, 2000
	t.Setenv("SINKTEST_BROKERS", apache.Addr())
	rig := sinktest.New(t)
	healthyName, compactedName := rig.Topic(convert.Traces), rig.Topic(convert.Logs)
	rig.CreateTopic(compactedName, 1, map[string]*string{"cleanup.policy": new("compact")})
	p, err := kafka.New(kafka.Config{Brokers: rig.Brokers, Partitions: 1, Options: []kgo.Opt{kgo.ProducerLinger(0)}})
	must(t, err)
	defer p.Close(rig.Ctx)
	healthy, err := p.Topic(rig.Ctx, healthyName)
	must(t, err)

	accepted := make(acknowledgements, records)
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() {
		for i := range records {
			healthy.Produce(&kafka.Record{Record: kgo.Record{Value: []byte(strconv.Itoa(i))}, Ack: accepted})
			time.Sleep(time.Millisecond)
		}
	})
	for range refusals {
		compacted, err := p.Topic(rig.Ctx, compactedName)
		must(t, err)
		refused := make(acknowledgements, 1)
		compacted.Produce(&kafka.Record{Ack: refused})
		if err := <-refused; !errors.Is(err, kerr.InvalidRecord) {
			t.Fatalf("got %v, want a record without a key refused", err)
		}
	}
	for range records {
		must(t, <-accepted)
	}

	written := rig.Read(healthyName)
	if len(written) != records {
		t.Fatalf("%d records, want %d", len(written), records)
	}
	for i, r := range written {
		if string(r.Value) != strconv.Itoa(i) || r.ProducerID != written[0].ProducerID {
			t.Fatalf("record %d is %s from producer %d; the first is from %d", i, r.Value, r.ProducerID, written[0].ProducerID)
		}
	}
	t.Logf("the epoch rose to %d", written[records-1].ProducerEpoch)
}
