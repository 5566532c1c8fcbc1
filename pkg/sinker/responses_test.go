package sinker_test

import (
	"bytes"
	"fmt"
	"sync"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// invalid holds a sound log before the place where it is cut off.
var invalid = bytes.TrimSuffix(logs("cut", 2), []byte(`}}]}]}]}`))

// The stand-in fails a batch whose replies miss, repeat or invent an ID.
func TestOneResponsePerMessage(t *testing.T) {
	t.Parallel()
	const rounds = 100
	var payloads [][]byte
	for range rounds {
		payloads = append(append(payloads, oneOfEach()...), nil, invalid)
	}
	rig := sinktest.New(t)
	results := rig.Start(rig.Config(convert.FormatJSON)).Dial().Expect(sinkpb.Status_SUCCESS, sinktest.Messages(payloads...))
	if len(results) != len(payloads) {
		t.Errorf("%d results for %d messages", len(results), len(payloads))
	}
	for _, topic := range []string{rig.Topic(convert.Traces), rig.Topic(convert.Metrics), rig.Topic(convert.Logs), rig.DeadLetterTopic()} {
		if n := len(rig.Read(topic)); n != rounds {
			t.Errorf("%s has %d records, want %d", topic, n, rounds)
		}
	}
}

func TestNoSuccessBeforeTheAcknowledgement(t *testing.T) {
	t.Parallel()
	for name, value := range map[string][]byte{"record": logs("a", 1), "dead letter": invalid} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := sinktest.NewFake(t)
			cfg := rig.Config(convert.FormatJSON)
			cfg.Set("TIMEOUT", 200*time.Millisecond)
			stream := rig.Start(cfg).Dial()
			held, release := rig.HoldProduce()

			// The last try begins with the record already at the broker.
			batch := sinktest.Messages(value)
			for atBroker := false; !atBroker; {
				select {
				case <-held:
					atBroker = true
				default:
				}
				stream.Expect(sinkpb.Status_FAILURE, batch)
			}
			release()
			if results, err := stream.Write(rig.Ctx, batch); err != nil || results[0].Status != sinkpb.Status_SUCCESS {
				t.Fatalf("after the acknowledgement: %v, %v", results, err)
			}
			only(t, append(rig.Read(rig.Topic(convert.Logs)), rig.Read(rig.DeadLetterTopic())...))
		})
	}
}

func TestConcurrentStreams(t *testing.T) {
	t.Parallel()
	const streams, batches, each = 6, 10, 50
	rig := sinktest.New(t)
	cfg := rig.Config(convert.FormatSchemaRegistryProtobuf)
	cfg.Set("MAX_BUFFERED_BYTES", 4<<10) // the streams must take turns at the buffer
	sink := rig.Start(cfg)

	var sending sync.WaitGroup
	for s := range streams {
		stream := sink.Dial()
		sending.Go(func() {
			for b := range batches {
				results, err := stream.Send(rig.Ctx, sinktest.Messages(logs(fmt.Sprint(s, "-", b), each)))
				if err != nil || results[0].Status != sinkpb.Status_SUCCESS {
					t.Errorf("stream %d, batch %d: %v, %v", s, b, results, err)
					return
				}
			}
		})
	}
	sending.Wait()

	records := rig.Read(rig.Topic(convert.Logs))
	distinct := map[string]bool{}
	for _, rec := range records {
		distinct[string(rec.Value)] = true
	}
	if want := streams * batches * each; len(records) != want || len(distinct) != want {
		t.Errorf("%d records, %d distinct, want %d", len(records), len(distinct), want)
	}
}

func TestInvalidPayloadIsDeadLettered(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	batch := sinktest.Messages(invalid)
	rig.Start(rig.Config(convert.FormatSchemaRegistryJSON)).Dial().Expect(sinkpb.Status_SUCCESS, batch)

	letter := only(t, rig.Read(rig.DeadLetterTopic()))
	if string(letter.Key) != batch[0].ID || !bytes.Equal(letter.Value, invalid) {
		t.Errorf("key %q, value %q; want the message's ID and bytes", letter.Key, letter.Value)
	}
	for _, key := range []string{"otelsink.reason", "otelsink.error", "otelsink.id", "otelsink.time"} {
		if sinktest.Header(letter, key) == "" {
			t.Errorf("no %s header", key)
		}
	}
	if n := len(rig.Read(rig.Topic(convert.Logs))); n != 0 {
		t.Errorf("%d of the payload's items were written", n)
	}
}

func TestInvalidPayloadWithoutDeadLetters(t *testing.T) {
	t.Parallel()
	for action, want := range map[string]sinkpb.Status{"fallback": sinkpb.Status_FALLBACK, "drop": sinkpb.Status_SUCCESS} {
		rig := sinktest.New(t)
		cfg := rig.Config(convert.FormatJSON)
		cfg.Set("ON_INVALID", action)
		stream := rig.Start(cfg).Dial()
		stream.Expect(want, sinktest.Messages(invalid))
		stream.Deliver(logs("sound", 1))
		only(t, append(rig.Read(rig.Topic(convert.Logs)), rig.Read(rig.DeadLetterTopic())...))
	}
}
