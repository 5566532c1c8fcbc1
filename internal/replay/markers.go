package replay

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
)

// A marker is the hash of a key in the marker topic.
type marker [sha256.Size]byte

// probeKey is written to prove that markers can be. No letter has this key.
const probeKey = "probe"

// markerKey names one letter. The position tells equal letters apart, and the
// rest tells it from a letter at that position of a recreated topic.
func markerKey(e *deadletter.Entry) []byte {
	return fmt.Appendf(nil, "%s/%d/%s", e.Position(), e.Time.UnixMilli(), e.ID)
}

// doneMarker says that all of a letter was delivered. Its value is the time.
func doneMarker(key []byte) *kgo.Record {
	return &kgo.Record{Key: key, Value: []byte(time.Now().UTC().Format(time.RFC3339))}
}

// progressMarker says what is left of a letter. Its value is a JSON list of
// extents. It is nil if nothing was written.
func progressMarker(key []byte, remaining otlp.Set) *kgo.Record {
	const mostExtents = 10_000 // so that it fits a record; the rest is written again
	if len(remaining) > mostExtents {
		remaining[mostExtents-1].To = remaining[len(remaining)-1].To
		remaining = remaining[:mostExtents]
	}
	switch {
	case len(remaining) == 0: // the acknowledgements came late
		return doneMarker(key)
	case remaining[0] == otlp.Everything:
		return nil
	}
	value, _ := json.Marshal(remaining) // numbers cannot fail
	return &kgo.Record{Key: key, Value: value}
}

func (s *Store) markerTopic() string { return s.cfg.Topics.DeadLetter + route.ReplayedSuffix }

// Replayed reports whether a replay before Open delivered the letter.
func (s *Store) Replayed(e *deadletter.Entry) bool {
	remaining, marked := s.markers[sha256.Sum256(markerKey(e))]
	return marked && remaining == nil
}

// remaining returns what an earlier replay left of the letter, or nil for all of it.
func (s *Store) remaining(e *deadletter.Entry) otlp.Set {
	return s.markers[sha256.Sum256(markerKey(e))]
}

func (s *Store) readMarkers(ctx context.Context) error {
	ranges, err := s.reader.Ranges(ctx, s.markerTopic())
	if err != nil {
		return err
	}
	return s.reader.Read(ctx, ranges, func(r *kgo.Record) error {
		var remaining otlp.Set
		switch key := sha256.Sum256(r.Key); {
		case r.Value == nil:
			delete(s.markers, key)
		case bytes.HasPrefix(r.Value, []byte("[")) && json.Unmarshal(r.Value, &remaining) != nil:
			return fmt.Errorf("topic %q has an unreadable marker at offset %d", r.Topic, r.Offset)
		default:
			s.markers[key] = remaining
		}
		return nil
	})
}

// prepareMarkers creates the marker topic if need be, and proves it writable.
func (s *Store) prepareMarkers(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.cfg.Timeout)
	defer cancel()
	admin, err := kafka.New(s.cfg.Kafka)
	if err != nil {
		return err
	}
	defer admin.Close(ctx)
	compacted := map[string]*string{"cleanup.policy": new("compact")}
	err = admin.CreateTopic(ctx, s.markerTopic(), 1, compacted)
	if err == nil {
		err = s.mark(ctx, []*kgo.Record{doneMarker([]byte(probeKey))})
	}
	if err != nil {
		return fmt.Errorf("nothing was replayed, as topic %q cannot record it: %w (fix: create it with cleanup.policy=compact, and grant Read and Write on it)",
			s.markerTopic(), err)
	}
	return nil
}

// mark writes markers and waits for their acknowledgement.
func (s *Store) mark(ctx context.Context, markers []*kgo.Record) error {
	if len(markers) == 0 {
		return nil
	}
	results := make(chan error, len(markers))
	for _, record := range markers {
		record.Topic = s.markerTopic()
		s.client.Produce(ctx, record, func(_ *kgo.Record, err error) { results <- err })
	}
	// Unlike ProduceSync, Flush stops waiting for a record that is in flight.
	err := s.client.Flush(ctx)
	for i := 0; i < len(markers) && err == nil; i++ {
		err = <-results
	}
	return err
}
