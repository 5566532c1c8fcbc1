package delivery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/otelsink/otelsink/internal/route"
)

// This file is how a batch waits, and when it stops.

// deadline returns when the oldest message that has not succeeded times out.
func (b *Batch) deadline() time.Time {
	for b.oldest < len(b.tries)-1 && b.tries[b.oldest].succeeded.Load() {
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
	defer b.writer.producer.StopLingering()()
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
	size := min(2*b.lastSize, chunkBytes/2)
	if b.chunk != nil && b.chunk.fits(size) {
		return true
	}
	b.returnChunk()
	for {
		c, freed := b.writer.buffer.borrow(size)
		if c != nil {
			b.chunk = c
			return true
		}
		if !b.await(freed) {
			return false
		}
		b.pass.now = time.Now()
	}
}

func (b *Batch) returnChunk() {
	if b.chunk != nil {
		b.chunk.giveBack()
		b.chunk = nil
	}
}

// open fills in a route, waiting for as long as the batch may.
func (b *Batch) open(r *route.Route) {
	b.returnChunk() // Other batches can use it meanwhile.
	// Converting a huge payload can use up the batch's time. If that left none
	// for the look-up, every try would end at the same place.
	earliest := time.Now()
	if b.err == nil {
		earliest = earliest.Add(max(b.writer.cfg.Timeout/4, 250*time.Millisecond))
	}
	for {
		deadline := b.deadline()
		if deadline.Before(earliest) {
			deadline = earliest
		}
		ctx, cancel := context.WithDeadline(b.ctx, deadline)
		b.writer.router.Open(ctx, r)
		interrupted := r.Err != nil && ctx.Err() != nil
		cancel()
		if !interrupted {
			break
		}
		if b.expired() {
			if errors.Is(ctx.Err(), r.Err) { // The batch's own error says more.
				r.Err = b.err
			}
			break
		}
	}
	if r.Err != nil {
		r.Note(r.Err)
	}
	b.pass.now = time.Now()
}
