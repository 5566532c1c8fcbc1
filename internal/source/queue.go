package source

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/mem"
)

// A message is a request, or one cut of it.
type message struct {
	body    mem.BufferSlice
	headers Headers

	// The queue sets these.
	number  uint64
	arrived time.Time
	waiter  *waiter
}

// A waiter is a sender who waits for all of a request's messages.
type waiter struct {
	unacknowledged int
	answered       bool
	answer         chan *Refusal
}

// A streamKind is one of the two streams that a message needs.
type streamKind int

const (
	readStream streamKind = iota
	ackStream
)

// A queue holds messages from their arrival until Numaflow has acknowledged them.
type queue struct {
	// arrivals has a value while there may be messages to take.
	arrivals chan struct{}

	// mu guards the fields below, and those of every waiter.
	mu      sync.Mutex
	waiting []message
	// taken gives the waiters of the messages that Numaflow has read, by number.
	taken map[uint64]*waiter
	last  uint64
	// streams counts Numaflow's open streams of each kind.
	streams [2]int
	closed  bool
}

func newQueue() *queue { return &queue{arrivals: make(chan struct{}, 1), taken: map[uint64]*waiter{}} }

func (q *queue) pending() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

func (q *queue) connected() bool { return q.refusal() == nil }

// refusal returns why no message would be read now, or nil.
func (q *queue) refusal() *Refusal {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.refusalLocked()
}

func (q *queue) refusalLocked() *Refusal {
	switch {
	case q.closed:
		return errStopping
	case q.streams[readStream] == 0 || q.streams[ackStream] == 0:
		return errNoNumaflow
	}
	return nil
}

// deliver takes over the messages of one request, and waits until all are
// acknowledged. If it gives up, those that Numaflow has not read never will be.
func (q *queue) deliver(ctx context.Context, messages []message, timeout time.Duration) *Refusal {
	w := &waiter{unacknowledged: len(messages), answer: make(chan *Refusal, 1)}
	q.add(ctx, w, messages)
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	giveUp := errTimeout
	select {
	case refusal := <-w.answer:
		return refusal
	case <-ctx.Done():
		giveUp = errAbandoned
	case <-timer.C:
	}
	q.mu.Lock()
	q.answer(w, giveUp)
	q.dropAnswered()
	q.mu.Unlock()
	return <-w.answer
}

func (q *queue) add(ctx context.Context, w *waiter, messages []message) {
	now := time.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, m := range messages {
		q.last++
		m.number, m.arrived, m.waiter = q.last, now, w
		q.waiting = append(q.waiting, m)
	}
	refusal := q.refusalLocked()
	if ctx.Err() != nil {
		refusal = errAbandoned
	}
	if refusal != nil || len(messages) == 0 {
		q.answer(w, refusal)
		q.dropAnswered()
		return
	}
	select {
	case q.arrivals <- struct{}{}:
	default:
	}
}

// answer gives a waiter its first answer. q.mu must be held.
func (q *queue) answer(w *waiter, refusal *Refusal) {
	if !w.answered {
		w.answered = true
		w.answer <- refusal
	}
}

// dropAnswered removes the messages that nobody waits for. q.mu must be held.
func (q *queue) dropAnswered() {
	q.waiting = slices.DeleteFunc(q.waiting, func(m message) bool {
		if m.waiter.answered {
			m.body.Free()
		}
		return m.waiter.answered
	})
}

// take appends up to most messages, whose bodies are then the caller's. It returns as
// soon as there is one, since senders are waiting, or when idle fires or ctx ends.
func (q *queue) take(ctx context.Context, into []message, most int, idle <-chan time.Time) []message {
	// Numaflow limits a batch by its count alone, and holds all of it in memory.
	const mostBatchBytes = 32 << 20
	for {
		q.mu.Lock()
		n, bytes := 0, 0
		for ; n < min(most, len(q.waiting)) && bytes < mostBatchBytes; n++ {
			m := &q.waiting[n]
			q.taken[m.number] = m.waiter
			bytes += m.body.Len()
		}
		into = append(into, q.waiting[:n]...)
		q.waiting = slices.Delete(q.waiting, 0, n)
		q.mu.Unlock()
		if n > 0 {
			return into
		}
		select {
		case <-q.arrivals:
		case <-idle:
			return into
		case <-ctx.Done():
			return into
		}
	}
}

// settle takes Numaflow's word on messages. A nil refusal acknowledges them.
func (q *queue) settle(numbers []uint64, refusal *Refusal) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, number := range numbers {
		w := q.taken[number]
		if w == nil {
			continue
		}
		delete(q.taken, number)
		w.unacknowledged--
		if refusal != nil || w.unacknowledged == 0 {
			q.answer(w, refusal)
		}
	}
	if refusal != nil {
		q.dropAnswered()
	}
}

// attach notes that Numaflow has opened a stream, until detach is called. Without a
// read stream nothing that waits would be read, and without an ack stream nothing
// would be acknowledged either.
func (q *queue) attach(kind streamKind) (detach func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.streams[kind]++
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.streams[kind]--
		refusal := q.refusalLocked()
		if q.streams[ackStream] == 0 {
			q.failTaken(refusal)
		}
		if refusal != nil {
			q.failWaiting(refusal)
		}
	}
}

// close turns away all that Numaflow has not read, now and from now on.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.failWaiting(errStopping)
}

// failTaken answers the senders of what Numaflow has read. q.mu must be held.
func (q *queue) failTaken(refusal *Refusal) {
	for _, w := range q.taken {
		q.answer(w, refusal)
	}
	clear(q.taken)
}

// failWaiting answers the senders of what Numaflow has not read. q.mu must be held.
func (q *queue) failWaiting(refusal *Refusal) {
	for _, m := range q.waiting {
		q.answer(m.waiter, refusal)
	}
	q.dropAnswered()
}
