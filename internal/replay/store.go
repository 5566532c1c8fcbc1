// Package replay reads dead letters back from Kafka and sends them again.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/route"
)

// A Store is a dead-letter topic as it was at Open, with the markers of earlier
// replays. It is for one goroutine. Each wait for Kafka ends after Config.Timeout.
type Store struct {
	cfg     delivery.Config
	reader  *kafka.Reader
	ranges  []kafka.Range
	markers map[markerID]marker
}

// A Filter selects entries. Its zero value selects all.
type Filter struct {
	Reasons []string
	// Since is inclusive and Until exclusive.
	Since, Until time.Time
	Positions    []Position
}

// A Position is where an entry is listed.
type Position struct {
	Partition int32
	Offset    int64
}

// ErrNoLetter is wrapped into the error for a position at which nothing is listed.
var ErrNoLetter = errors.New("no letter is listed")

func (f Filter) selects(e *deadletter.Entry) bool {
	return (len(f.Reasons) == 0 || slices.Contains(f.Reasons, e.Reason)) &&
		(len(f.Positions) == 0 || slices.Contains(f.Positions, Position{e.Partition, e.Offset})) &&
		!e.Time.Before(f.Since) && (f.Until.IsZero() || e.Time.Before(f.Until))
}

// Open notes where the dead-letter topic ends and reads the markers. It writes
// and creates nothing, and a missing topic is empty. Call Close afterwards.
func Open(ctx context.Context, cfg delivery.Config) (*Store, error) {
	cfg.Topics.DeadLetter = cmp.Or(cfg.Topics.DeadLetter, route.DefaultDeadLetterTopic)
	cfg.Timeout = cmp.Or(cfg.Timeout, delivery.DefaultTimeout)
	reader, err := kafka.NewReader(cfg.Kafka.ClientOptions(), cfg.Timeout)
	if err != nil {
		return nil, err
	}
	cfg.Kafka.Brokers, err = reader.UseLiveBrokers(ctx)
	if err != nil {
		reader.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	s := &Store{cfg: cfg, reader: reader, markers: map[markerID]marker{}}
	s.ranges, err = reader.Ranges(ctx, cfg.Topics.DeadLetter)
	if slices.ContainsFunc(s.ranges, func(r kafka.Range) bool { return r.Start < r.End }) {
		err = s.readMarkers(ctx)
	}
	if err != nil {
		s.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return s, nil
}

// Close releases the connections.
func (s *Store) Close() { s.reader.Close() }

// Each calls visit for the selected entries, a partition at a time, and stops
// at its first error. A partition's unfinished letters come last. A position of
// the filter that has no entry gives ErrNoLetter, after all the visits.
func (s *Store) Each(ctx context.Context, filter Filter, visit func(*deadletter.Entry) error) error {
	unseen := slices.Clone(filter.Positions)
	offer := func(e *deadletter.Entry) error {
		if e == nil {
			return nil
		}
		unseen = slices.DeleteFunc(unseen, func(p Position) bool { return p == Position{e.Partition, e.Offset} })
		if !filter.selects(e) {
			return nil
		}
		return visit(e)
	}
	for _, partition := range s.ranges {
		named := slices.ContainsFunc(filter.Positions, func(p Position) bool { return p.Partition == partition.Partition })
		if len(filter.Positions) > 0 && !named {
			continue
		}
		var joiner deadletter.Joiner
		if err := s.reader.Read(ctx, []kafka.Range{partition}, func(r *kgo.Record) error { return offer(joiner.Add(r)) }); err != nil {
			return err
		}
		for _, e := range joiner.Unfinished() {
			if err := offer(e); err != nil {
				return err
			}
		}
	}
	if len(unseen) > 0 {
		return fmt.Errorf("%w at %d/%d", ErrNoLetter, unseen[0].Partition, unseen[0].Offset)
	}
	return nil
}

// Value returns a whole letter's value. Parts are read a second time, so that
// memory holds no letter that is still being joined.
func (s *Store) Value(ctx context.Context, e *deadletter.Entry) ([]byte, error) {
	if len(e.Offsets) == 1 {
		return slices.Clone(e.Value), nil // the copy lets the rest of its batch be freed
	}
	var parts []kafka.Range
	for i, offset := range e.Offsets {
		if i == 0 || offset != e.Offsets[i-1]+1 {
			parts = append(parts, kafka.Range{Topic: s.cfg.Topics.DeadLetter, Partition: e.Partition, Start: offset})
		}
		parts[len(parts)-1].End = offset + 1
	}
	value := make([]byte, 0, e.Size)
	err := s.reader.Read(ctx, parts, func(r *kgo.Record) error {
		value = append(value, r.Value...)
		return nil
	})
	if err == nil && deadletter.ContentID(value) != e.ID {
		err = fmt.Errorf("parts of the letter at %s were deleted while it was read", e.Position())
	}
	return value, err
}
