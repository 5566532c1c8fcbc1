package ledger

import (
	"container/list"
	"sync"
	"sync/atomic"
)

// The bounds on failed messages. Forgetting one means writing all of it again.
const (
	maxFailedMessages = 1 << 15
	maxFailedExtents  = 1 << 21
)

// An Archive holds the ledgers of messages that may come again: failed ones, and
// the successes of batches that have not settled. It forgets the oldest first. The
// zero value is empty, and it is safe for concurrent use.
type Archive struct {
	// mu guards the failed messages.
	mu      sync.Mutex
	failed  map[Key]*list.Element
	order   list.List // of archived
	extents int

	unsettled unsettled
	forgotten atomic.Int64
}

type archived struct {
	ledger  *Ledger
	extents int
}

// Forgotten returns how many messages' progress has been forgotten before they
// settled. Each is written in full if it comes again.
func (a *Archive) Forgotten() int64 { return a.forgotten.Load() + a.unsettled.forgotten.Load() }

// take removes and returns a failed message's ledger, or returns nil.
func (a *Archive) take(key Key) *Ledger {
	a.mu.Lock()
	defer a.mu.Unlock()
	if element := a.failed[key]; element != nil {
		return a.remove(element)
	}
	return nil
}

func (a *Archive) remove(element *list.Element) *Ledger {
	entry := a.order.Remove(element).(archived)
	delete(a.failed, entry.ledger.key)
	a.extents -= entry.extents
	return entry.ledger
}

// Keep holds a failed message's ledger until it comes again.
func (a *Archive) Keep(l *Ledger) {
	entry := archived{l, l.weight()}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.failed == nil {
		a.failed = map[Key]*list.Element{}
	}
	if twin := a.failed[l.key]; twin != nil {
		a.remove(twin)
	}
	a.failed[l.key] = a.order.PushBack(entry)
	a.extents += entry.extents
	for len(a.failed) > maxFailedMessages || a.extents > maxFailedExtents && len(a.failed) > 1 {
		a.remove(a.order.Front())
		a.forgotten.Add(1)
	}
}
