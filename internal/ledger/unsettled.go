package ledger

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// The bounds on the successes that are remembered.
const (
	maxUnsettledBatches   = 256
	maxUnsettledSuccesses = 1 << 15
	// longestRedelivery is how long they outlive their batch's last try, as they
	// may have gone to another pod. Kubernetes delays a restart by up to 5 minutes.
	longestRedelivery = 15 * time.Minute
)

// A stream identifies one of Numaflow's streams by its context's Done channel.
type stream <-chan struct{}

// An unsettledBatch is one that Numaflow has not acknowledged to its source. On
// the same stream only its failures come again. If the stream breaks, its
// successes do too, on another stream and perhaps spread over several batches.
type unsettledBatch struct {
	stream    stream
	lastTry   time.Time
	failures  map[Key]bool
	successes map[Key]*Ledger
	// redelivered says that the source is sending the batch anew. Its successes
	// are then still to come, whatever becomes of its failures.
	redelivered bool
}

// unsettled holds the successes of unsettled batches.
type unsettled struct {
	mu        sync.Mutex
	batches   []*unsettledBatch // the oldest first
	inUse     atomic.Bool       // spares the lock while there are none
	forgotten atomic.Int64      // messages
}

// A Batch is one batch's dealings with an Archive. It is for one goroutine.
type Batch struct {
	archive *Archive
	stream  stream
	retries *unsettledBatch // the earlier batch whose failures these are, or nil
}

// Batch starts a batch. The channel is the same for all batches of one stream.
func (a *Archive) Batch(stream <-chan struct{}) Batch { return Batch{archive: a, stream: stream} }

// Recall removes and returns the ledger of a message that has come before, or
// returns nil. retry says that it is resent after a Failure.
func (b *Batch) Recall(key Key, retry bool) *Ledger {
	redelivered := b.recallSuccess(key, retry)
	return cmp.Or(b.archive.take(key), redelivered)
}

// recallSuccess also notes which earlier batch, if any, b is a retry of.
func (b *Batch) recallSuccess(key Key, retry bool) *Ledger {
	u := &b.archive.unsettled
	if !u.inUse.Load() {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.trim()
	for _, earlier := range u.batches {
		if earlier.failures[key] {
			earlier.lastTry = time.Now()
			if earlier.stream == b.stream || retry && !earlier.redelivered {
				earlier.stream, b.retries = b.stream, earlier
			} else {
				earlier.redelivered = true
			}
		}
		if l := earlier.successes[key]; l != nil && earlier.stream != b.stream {
			delete(earlier.successes, key)
			return l
		}
	}
	return nil
}

// Unsettled says that the batch has a failure or that its answer
// was lost. Its successes are then not written again if they are redelivered.
func (b *Batch) Unsettled(successes, failures []*Ledger) {
	u := &b.archive.unsettled
	u.mu.Lock()
	defer u.mu.Unlock()
	// Any other batch of this stream is one whose failures Numaflow gave up on.
	u.release(b.stream)
	kept := b.retries
	if kept == nil {
		kept = &unsettledBatch{stream: b.stream, failures: map[Key]bool{}, successes: map[Key]*Ledger{}}
	}
	kept.lastTry = time.Now()
	for _, l := range successes {
		kept.successes[l.key] = l
	}
	for _, l := range failures {
		kept.failures[l.key] = true
	}
	if !slices.Contains(u.batches, kept) { // Another stream may have taken it over.
		u.batches = append(u.batches, kept)
	}
	u.trim()
}

// Settled says that the batch has no failure left. A later message
// is new, whatever its ID and content. Unsettled undoes it.
func (b *Batch) Settled() {
	u := &b.archive.unsettled
	if !u.inUse.Load() {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.release(b.stream)
	u.trim()
}

// release lets go of a stream's batch. u.mu must be held.
func (u *unsettled) release(s stream) {
	u.batches = slices.DeleteFunc(u.batches, func(b *unsettledBatch) bool { return b.stream == s })
}

// trim forgets what is past the bounds, the oldest first. u.mu must be held.
func (u *unsettled) trim() {
	room := maxUnsettledSuccesses
	for i, b := range slices.Backward(u.batches) {
		keep := min(len(b.successes), room)
		if len(u.batches)-i > maxUnsettledBatches || time.Since(b.lastTry) > longestRedelivery {
			keep = 0
		}
		u.forgotten.Add(int64(b.shrink(keep)))
		room -= keep
	}
	u.batches = slices.DeleteFunc(u.batches, func(b *unsettledBatch) bool { return len(b.successes) == 0 })
	u.inUse.Store(len(u.batches) > 0)
}

// shrink keeps n of the successes, and returns how many it removed.
func (b *unsettledBatch) shrink(n int) (removed int) {
	removed = len(b.successes) - n
	for key := range b.successes {
		if len(b.successes) == n {
			break
		}
		delete(b.successes, key)
	}
	return removed
}
