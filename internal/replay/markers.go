package replay

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
)

// A markerID is the hash of the key of a marker, which is a record that says how
// far a letter has been replayed, so that no later replay repeats it.
type markerID [sha256.Size]byte

// probeKey is written to prove that markers can be. No letter has this key.
const probeKey = "probe"

// markerKey names one letter. The position tells equal letters apart, and the
// rest tells it from a letter at that position of a recreated topic.
func markerKey(e *deadletter.Entry) []byte {
	return fmt.Appendf(nil, "%s/%d/%s", e.Position(), e.Time.UnixMilli(), e.ID)
}

// progressKey is the key of a letter's progress. It names the reading, which is the
// set of rules that numbered the items, so that no version applies positions that
// it would count differently. The first reading's progress is under the letter's own key.
func progressKey(key []byte) []byte { return fmt.Appendf(nil, "%s/reading-2", key) }

// discardedPrefix begins the value of a marker that closes a letter unsent. The time follows.
const discardedPrefix = "discarded "

func discardMarker(key []byte) *kgo.Record {
	record := doneMarker(key)
	record.Value = append([]byte(discardedPrefix), record.Value...)
	return record
}

// doneMarker says that all of a letter was delivered. Its value is the time.
func doneMarker(key []byte) *kgo.Record {
	return &kgo.Record{Key: key, Value: []byte(time.Now().UTC().Format(time.RFC3339))}
}

// progressMarker says what is left of a letter. Its value is a JSON list of
// extents. There is no marker, and the result is nil, if nothing was written.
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
	return &kgo.Record{Key: progressKey(key), Value: value}
}

func (s *Store) markerTopic() string { return s.cfg.Topics.DeadLetter + route.ReplayedSuffix }

// A marker is what the latest record with one key says.
type marker struct {
	remaining otlp.Set // nil if the letter is closed
	discarded bool
}

// Closed returns AlreadyReplayed or Discarded if the entry was closed before Open,
// and otherwise "".
func (s *Store) Closed(e *deadletter.Entry) Outcome {
	m, marked := s.markers[sha256.Sum256(markerKey(e))]
	switch {
	case m.discarded:
		return Discarded
	case marked && m.remaining == nil:
		return AlreadyReplayed
	}
	return ""
}

// remaining returns what an earlier replay left of the letter, or nil for all of it,
// and whether its positions are those of the first reading.
func (s *Store) remaining(e *deadletter.Entry) (_ otlp.Set, oldNumbering bool) {
	key := markerKey(e)
	if m, marked := s.markers[sha256.Sum256(progressKey(key))]; marked {
		return m.remaining, false
	}
	return s.markers[sha256.Sum256(key)].remaining, true
}

func (s *Store) readMarkers(ctx context.Context) error {
	ranges, err := s.reader.Ranges(ctx, s.markerTopic())
	if err != nil {
		return err
	}
	return s.reader.Read(ctx, ranges, func(r *kgo.Record) error {
		key := sha256.Sum256(r.Key)
		if r.Value == nil {
			delete(s.markers, key)
			return nil
		}
		var remaining otlp.Set
		if bytes.HasPrefix(r.Value, []byte("[")) {
			if err := json.Unmarshal(r.Value, &remaining); err != nil {
				return fmt.Errorf("topic %q has an unreadable marker at offset %d", r.Topic, r.Offset)
			}
		}
		s.markers[key] = marker{remaining, bytes.HasPrefix(r.Value, []byte(discardedPrefix))}
		return nil
	})
}

// A markerWriter writes to the marker topic.
type markerWriter struct {
	producer *kafka.Producer
	topic    *kafka.Topic
}

// openMarkerWriter creates the marker topic if need be, and proves it writable.
func (s *Store) openMarkerWriter(ctx context.Context, purpose Outcome) (*markerWriter, error) {
	ctx, cancel := context.WithTimeout(ctx, s.cfg.Timeout)
	defer cancel()
	producer, err := kafka.New(s.cfg.Kafka)
	if err != nil {
		return nil, err
	}
	w := &markerWriter{producer: producer}
	err = producer.CreateTopic(ctx, s.markerTopic(), 1, map[string]*string{"cleanup.policy": new("compact")})
	if err == nil {
		w.topic, err = producer.Topic(ctx, s.markerTopic())
	}
	if err == nil {
		err = w.write(ctx, []*kgo.Record{doneMarker([]byte(probeKey))})
	}
	if err != nil {
		w.close()
		return nil, fmt.Errorf("nothing was %s, as topic %q cannot record it: %w (fix: create it with cleanup.policy=compact, and grant Read and Write on it)",
			purpose, s.markerTopic(), err)
	}
	return w, nil
}

// outcomes receives the acknowledgement of each record that it is the Ack of.
type outcomes chan error

func (o outcomes) Acknowledge(err error) { o <- err }

// write writes markers, and waits until ctx ends for their acknowledgements.
func (w *markerWriter) write(ctx context.Context, markers []*kgo.Record) error {
	acks := make(outcomes, len(markers))
	for _, m := range markers {
		w.topic.Produce(&kafka.Record{Record: *m, Ack: acks})
	}
	var failure error
	for range markers {
		select {
		case err := <-acks:
			failure = cmp.Or(failure, err)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	// The callers name the topic themselves.
	if named, ok := errors.AsType[*kafka.TopicError](failure); ok {
		return named.Err
	}
	return failure
}

// close does not wait for outstanding markers, since write has already done so.
func (w *markerWriter) close() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	w.producer.Close(ended)
}
