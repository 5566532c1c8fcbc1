package ledger

import (
	"strconv"
	"testing"
	"time"
)

func TestArchiveForgetsTheOldest(t *testing.T) {
	key := func(i int) Key { return Key{ID: strconv.Itoa(i)} }
	for fit, outstanding := range map[int]int{maxFailedMessages: 0, 4: maxFailedExtents / 4} {
		var m Archive
		for i := range fit + 1 {
			m.Keep(&Ledger{key: key(i), outstanding: outstanding})
		}
		if len(m.failed) != fit || m.take(key(0)) != nil || m.take(key(1)) == nil {
			t.Errorf("%d ledgers are kept, want the latest %d", len(m.failed), fit)
		}
	}
}

func TestSuccessesThatNeverComeAgainAreForgotten(t *testing.T) {
	var u unsettled
	add := func(lastTry time.Time) {
		u.batches = append(u.batches, &unsettledBatch{lastTry: lastTry, successes: map[Key]*Ledger{{}: {}}})
	}
	for range maxUnsettledBatches {
		add(time.Now())
	}
	add(time.Now().Add(-longestRedelivery - time.Second))
	u.trim()
	if len(u.batches) != maxUnsettledBatches-1 || u.forgotten.Load() != 2 {
		t.Errorf("%d batches are kept and %d messages forgotten, want the oldest and the expired gone", len(u.batches), u.forgotten.Load())
	}
}
