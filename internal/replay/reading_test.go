package replay_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/replay"
)

// A renumbering reads OTLP, says that its items have moved, and notes each event time.
type renumbering struct{ eventTimes *[]time.Time }

func (r renumbering) Decode(p *otlp.Payload, doc input.Document) *otlp.Error {
	*r.eventTimes = append(*r.eventTimes, doc.EventTime)
	p.Renumbered = true
	return input.OTLP.New().Decode(p, doc)
}

func TestALetterSaysHowItIsRead(t *testing.T) {
	eventTime := noon.Add(time.Nanosecond)
	for name, c := range map[string]struct {
		input, keySuffix string
		reads, logs      int
	}{
		"an older letter is OTLP, and its progress holds": {"", "", 0, 1},
		"old progress does not outlast a renumbering":     {"other", "", 1, 2},
		"new progress does":                               {"other", "/reading-2", 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, letter(twoLogs, 1, func(l *deadletter.Letter) { l.Input, l.EventTime = c.input, eventTime }))
			s.post(markersTopic, &kgo.Record{
				Key:   fmt.Appendf(nil, "0/0/%d/%s%s", noon.UnixMilli(), deadletter.ContentID(twoLogs), c.keySuffix),
				Value: []byte(`[{"From":4294967296,"To":8589934592}]`), // the second item
			})
			var seen []time.Time
			other := input.Format{Name: "other", New: func() input.Decoder { return renumbering{&seen} }}
			store, err := replay.Open(s.Ctx, delivery.Config{
				Kafka: kafka.Config{Brokers: s.Brokers}, Input: input.Config{Formats: []input.Format{input.OTLP, other}, Format: "other"},
			})
			if err != nil {
				t.Fatal(err)
			}
			defer store.Close()
			err = store.Replay(s.Ctx, replay.Options{Report: func(*deadletter.Entry, replay.Outcome, string) {}})
			if err != nil || len(seen) != c.reads || len(seen) > 0 && !seen[0].Equal(eventTime) {
				t.Errorf("the other format was given the event times %v, and the error is %v", seen, err)
			}
			s.wantRecords(logsTopic, c.logs)
		})
	}
}
