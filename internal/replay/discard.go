package replay

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/deadletter"
)

// Discard closes the selected entries that are still open, so that no replay sends
// them, and returns how many it closed. It closes none unless it could read them all.
func (s *Store) Discard(ctx context.Context, filter Filter) (discarded int, err error) {
	var keys [][]byte
	err = s.Each(ctx, filter, func(e *deadletter.Entry) error {
		if s.Closed(e) == "" {
			keys = append(keys, markerKey(e))
		}
		return nil
	})
	if err != nil || len(keys) == 0 {
		return 0, err
	}
	writer, err := s.openMarkerWriter(ctx, Discarded)
	if err != nil {
		return 0, err
	}
	defer writer.close()
	for batch := range slices.Chunk(keys, maxBatchLetters) {
		var markers []*kgo.Record
		for _, key := range batch {
			markers = append(markers, discardMarker(key))
		}
		writing, cancel := context.WithTimeout(ctx, s.cfg.Timeout)
		err = writer.write(writing, markers)
		cancel()
		if err != nil {
			return discarded, fmt.Errorf("stopped after %d of %d letters: writing to topic %q: %w", discarded, len(keys), s.markerTopic(), err)
		}
		discarded += len(batch)
	}
	return discarded, nil
}
