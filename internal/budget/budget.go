// Package budget shares a container's memory between the streams of one process.
//
// A small payload needs a few MiB, and goes ahead at once. A large one may need
// many times its size, so it waits for one of a fixed number of turns. A stream
// keeps one turn from receiving a message until it has handed its records over.
// It never waits for a second, so streams cannot block each other for good.
package budget

import (
	"context"
	"sync/atomic"
)

const (
	// payloadsPerTurn is the memory of one turn, in payloads of the largest size.
	// The worst shapes hold about twelve such buffers at once.
	payloadsPerTurn = 16
	// leastPerTurn lets a turn receive and set aside Numaflow's largest message,
	// whatever the limit on payloads.
	leastPerTurn = 256 << 20

	leastPayload, mostPayload = 1 << 20, 64 << 20
)

// PayloadBytes returns the largest payload that is safe in a container with the
// given limit on its memory, which is 0 if there is none.
func PayloadBytes(memory int64) int {
	if memory <= 0 {
		return mostPayload
	}
	return int(min(max(memory/payloadsPerTurn, leastPayload), mostPayload))
}

// Turns is the turns of one process. A nil *Turns makes nobody wait.
type Turns struct{ taken chan struct{} }

// New returns as many turns as fit the memory, and at least one. It returns nil
// if the memory has no limit.
func New(memory int64, payloadBytes int) *Turns {
	if memory <= 0 {
		return nil
	}
	perTurn := max(payloadsPerTurn*int64(payloadBytes), leastPerTurn)
	return &Turns{make(chan struct{}, max(memory/perTurn, 1))}
}

// A Ticket holds at most one turn. It is safe for concurrent use, and a nil
// *Ticket never waits.
type Ticket struct {
	turns  *Turns
	taking chan struct{} // a lock, which a context can stop waiting for
	held   atomic.Bool
}

// Ticket returns a ticket that holds no turn yet.
func (t *Turns) Ticket() *Ticket {
	if t == nil {
		return nil
	}
	return &Ticket{turns: t, taking: make(chan struct{}, 1)}
}

// Held reports whether the ticket holds a turn.
func (t *Ticket) Held() bool { return t != nil && t.held.Load() }

// Take waits for a turn unless the ticket holds one. It returns false if ctx
// ends first.
func (t *Ticket) Take(ctx context.Context) bool {
	if t == nil || t.held.Load() {
		return true
	}
	select {
	case t.taking <- struct{}{}:
		defer func() { <-t.taking }()
	case <-ctx.Done():
		return false
	}
	if t.held.Load() {
		return true
	}
	select {
	case t.turns.taken <- struct{}{}:
		t.held.Store(true)
		return true
	case <-ctx.Done():
		return false
	}
}

// Return gives back the ticket's turn, if it holds one.
func (t *Ticket) Return() {
	if t == nil {
		return
	}
	wasHeld := t.held.Swap(false)
	if wasHeld {
		<-t.turns.taken
	}
}
