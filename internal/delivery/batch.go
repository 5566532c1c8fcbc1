package delivery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/otelsink/otelsink/pkg/convert"
)

// A Batch is messages that are answered together. It is for one goroutine.
//
// Once any of its messages has waited for Config.Timeout, or its context ends,
// the batch stops waiting for anything and fails every unfinished message.
type Batch struct {
	writer *Writer
	ctx    context.Context
	tries  []*try
	oldest int   // every try before this one has succeeded
	err    error // why the batch stopped waiting

	retries   *unsettledBatch // the earlier batch whose failures these are, or nil
	unsettled bool            // Unsettled has been called

	unfinished atomic.Int64 // tries, and one more until Wait
	done       chan struct{}

	chunk    *chunk
	lastSize int // of a record, to guess the next one's
	routes   map[routeKey]*route
	sending  sending
}

// Batch starts a batch. Its Wait must be called.
func (w *Writer) Batch(ctx context.Context) *Batch {
	b := &Batch{writer: w, ctx: ctx, done: make(chan struct{})}
	b.unfinished.Store(1)
	return b
}

// Add converts a message and hands its records to Kafka, without waiting for
// their acknowledgement. It blocks only while the buffer is full or a topic or
// schema is first looked up. Adding a message that failed before sends only
// what is still missing.
func (b *Batch) Add(m *Message) {
	key := b.writer.keyOf(m)
	redelivered := b.recall(key, m.Retry)
	j := cmp.Or(b.writer.memory.take(key), redelivered)
	if j == nil {
		j = &job{key: key, missing: extents{convert.Everything}}
		if m.Only != nil {
			j.missing = slices.Clone(m.Only)
		}
	}
	t := &try{batch: b, job: j, watcher: m.Watcher, started: time.Now(), result: Result{ID: m.ID, Outcome: Delivered, job: j}}
	b.tries = append(b.tries, t)
	b.unfinished.Add(1)

	s := &b.sending
	*s = sending{Batch: b, message: m, try: t, job: j, todo: j.begin(t)}
	if len(s.todo) > 0 && b.err == nil {
		s.payload()
	}
	for _, e := range s.todo {
		j.fail(e, b.err)
	}
	j.sent(s.records)
	*s = sending{}
	if m.Turn.Held() {
		// The next turn must not begin while this one's large record fills the buffer.
		b.sealChunk()
		b.reserve()
		m.Turn.Return()
	}
}

// Wait sends what is lingering and returns a result for each message, in the
// order of adding.
func (b *Batch) Wait() []*Result {
	b.sealChunk()
	b.tryFinished()
	if b.unfinished.Load() > 0 {
		b.await(b.done)
	}
	if b.writer.tenants != nil {
		b.report()
	}
	results := make([]*Result, len(b.tries))
	for i, t := range b.tries {
		if b.err != nil {
			t.abandon(b.err)
		}
		if results[i] = &t.result; t.result.Outcome == Failed {
			b.writer.memory.keep(t.job)
		}
	}
	return results
}

func (b *Batch) tryFinished() {
	if b.unfinished.Add(-1) == 0 {
		close(b.done)
	}
}

// deadline returns when the oldest message that has not succeeded times out.
func (b *Batch) deadline() time.Time {
	for b.oldest < len(b.tries)-1 && b.tries[b.oldest].succeeded() {
		b.oldest++
	}
	return b.tries[b.oldest].started.Add(b.writer.cfg.Timeout)
}

// expired reports whether the batch has stopped waiting, or now must.
func (b *Batch) expired() bool {
	if b.err != nil {
		return true
	}
	deadline, timeout := b.deadline(), b.writer.cfg.Timeout
	switch {
	case b.ctx.Err() != nil:
		b.err = fmt.Errorf("stopped waiting for Kafka: %w", context.Cause(b.ctx))
	case !time.Now().Before(deadline):
		b.err = fmt.Errorf("%w after %v without Kafka's acknowledgement", ErrTimeout, timeout)
	default:
		return false
	}
	if cause := b.writer.producer.Trouble(deadline.Add(-timeout)); cause != nil {
		b.err = fmt.Errorf("%w: %w", b.err, cause)
	} else if b.ctx.Err() == nil {
		b.err = fmt.Errorf("%w (fix: check the brokers' health and load, or raise TIMEOUT)", b.err)
	}
	return true
}

// await waits for an event that acknowledgements bring about, and reports
// whether it came in time.
func (b *Batch) await(event <-chan struct{}) bool {
	defer b.writer.producer.Hurry()()
	for !b.expired() {
		select {
		case <-event:
			return true
		case <-time.After(time.Until(b.deadline())):
		case <-b.ctx.Done():
		}
	}
	return false
}

// reserve makes b.chunk one with room for a record, and reports whether it
// could in time.
func (b *Batch) reserve() bool {
	if b.chunk != nil && b.chunk.fits(min(2*b.lastSize, chunkBytes/2)) {
		return true
	}
	b.sealChunk()
	for {
		c, freed := b.writer.buffer.take()
		if b.chunk = c; c != nil {
			return true
		}
		if !b.await(freed) {
			return false
		}
	}
}

func (b *Batch) sealChunk() {
	if b.chunk != nil {
		b.chunk.seal()
		b.chunk = nil
	}
}
