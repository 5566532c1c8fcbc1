package source

import (
	"context"
	"sync/atomic"

	"google.golang.org/grpc/mem"
)

// A room counts the bytes of requests from before they are read until they are answered.
type room struct {
	limit int64
	used  atomic.Int64
}

// A request is one sender's request on its way through the source.
type request struct {
	source   *Source
	headers  Headers
	body     mem.BufferSlice
	reserved int64
	Outcome
}

// requestOverhead is about what a waiting request takes beside its body, in its
// goroutine and its connection's buffers.
const requestOverhead = 16 << 10

// admit decides what can be decided before any of the body is read.
func (r *request) admit(authorization string) *Refusal {
	if guard := r.source.cfg.Guard; guard != nil && !guard.Admit(authorization, &r.headers) {
		return errUnauthenticated
	}
	if refusal := r.source.queue.refusal(); refusal != nil {
		return refusal
	}
	return r.reserve(requestOverhead + r.headers.Size())
}

// expect makes room for more of the body.
func (r *request) expect(bytes int64) *Refusal {
	if limit := r.source.cfg.MaxRequestBytes; int64(r.Bytes)+bytes > int64(limit) {
		return tooLarge("the request is over %d bytes, the limit (OTLP_MAX_REQUEST_BYTES); send smaller batches", limit)
	}
	r.Bytes += int(bytes)
	return r.reserve(int(bytes))
}

func (r *request) reserve(bytes int) *Refusal {
	room := &r.source.room
	used := room.used.Add(int64(bytes))
	if used > room.limit {
		room.used.Add(-int64(bytes))
		return errQueueFull
	}
	r.reserved += int64(bytes)
	return nil
}

// deliver hands the request to Numaflow, and waits for its acknowledgement.
func (r *request) deliver(ctx context.Context) *Refusal {
	messages, refusal := r.messages(ctx)
	if refusal != nil {
		return refusal
	}
	r.Messages = len(messages)
	return r.source.queue.deliver(ctx, messages, r.source.cfg.Timeout)
}

// finish gives the request's memory back, and reports its answer.
func (r *request) finish(refusal *Refusal) {
	r.body.Free()
	r.source.room.used.Add(-r.reserved)
	if observe := r.source.cfg.Observe; observe != nil {
		r.Refusal = refusal
		observe(r.Outcome)
	}
}
