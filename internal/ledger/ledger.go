// Package ledger keeps track of which items of a message are settled, across all
// the tries at it. It does no I/O.
//
// Each position of a payload is in one of three states. It is missing until a
// Pass hands it to Kafka, then outstanding until it is acknowledged, and then
// settled. A failed write makes it missing again. A try sends what is missing, and
// ends once nothing is outstanding, whichever try sent it.
package ledger

import (
	"cmp"
	"slices"
	"sync"

	"github.com/otelsink/otelsink/internal/otlp"
)

// A Key matches a retry with its ledger. IDs get reused, so the content counts too.
type Key struct {
	ID      string
	Size    int
	Content uint64
}

// A Waiter is told once that its try has ended. If err is nil, all of the message
// is settled. It is called with the ledger locked, so it must not block or use it.
type Waiter interface {
	TryEnded(report Report, err error)
}

// A Ledger is one message's state. It is safe for concurrent use.
type Ledger struct {
	key Key

	// mu guards all of the fields below.
	mu      sync.Mutex
	missing otlp.Set
	// err is why the first of the missing positions is missing.
	err error
	// outstanding counts the records that Kafka has not answered. A pass adds its
	// own when it ends, so the count means nothing while inPass is set.
	outstanding int
	inPass      bool
	// refusals counts how often the broker has refused a record for its size.
	refusals map[otlp.Extent]int
	// parts counts the acknowledged parts of each unfinished dead letter.
	parts  map[LetterKey]int
	report Report
	// findingsNoted says that the payload's findings are in some report already.
	findingsNoted bool
	waiter        Waiter
}

// New returns a ledger in which the given positions are missing. It keeps the set.
func New(key Key, missing otlp.Set) *Ledger { return &Ledger{key: key, missing: missing} }

// A Failure is why a record was not written.
type Failure struct {
	Err error
	// TooLarge says that the broker refused the record alone for its size.
	TooLarge bool
	// Uncertain says that the record may have been written all the same.
	Uncertain bool
}

// Written settles an outstanding record.
func (l *Ledger) Written(signal otlp.Signal, items, bytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report.Written[signal].Records++
	l.report.Written[signal].Items += items
	l.report.Written[signal].Bytes += bytes
	l.report.Records++
	l.answered()
}

// LetterWritten settles an outstanding dead letter, all of whose parts are written.
func (l *Ledger) LetterWritten(key LetterKey, why Rejection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.parts, key)
	count(&l.report.DeadLetters, why.Reason, 1)
	if why.Omitted {
		count(&l.report.Dropped, why.Reason, 1)
	}
	l.answered()
}

// Failed makes what an outstanding record or dead letter covers missing again.
func (l *Ledger) Failed(covers otlp.Set, f Failure) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.miss(covers, f.Err)
	if f.Uncertain {
		l.report.Uncertain++
	}
	if f.TooLarge && len(covers) == 1 {
		count(&l.refusals, covers[0], 1)
	}
	l.answered()
}

// A LetterKey names one way of cutting one dead letter into parts.
type LetterKey struct {
	ID       string
	From     uint64
	PartSize int
}

// PartWritten notes that the next part of a letter, but not its last, is written.
func (l *Ledger) PartWritten(key LetterKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	count(&l.parts, key, 1)
}

// PartsWritten returns how many of a letter's parts a retry can leave out.
func (l *Ledger) PartsWritten(key LetterKey) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.parts[key]
}

// Abandon ends the waiter's try unless it has ended. Its records stay outstanding.
func (l *Ledger) Abandon(waiter Waiter, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiter == waiter {
		l.endTry(cmp.Or(l.err, cause))
	}
}

// Missing returns the positions that are not settled, or Everything while any
// record is outstanding.
func (l *Ledger) Missing() otlp.Set {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.outstanding != 0 {
		return otlp.Set{otlp.Everything}
	}
	return slices.Clone(l.missing).Sorted()
}

// weight returns about how many extents' worth of memory the ledger holds, or may
// come to hold when its outstanding records fail.
func (l *Ledger) weight() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cap(l.missing) + len(l.refusals) + len(l.parts) + l.outstanding
}

func (l *Ledger) miss(covers otlp.Set, err error) {
	l.missing.Add(covers...)
	l.err = cmp.Or(l.err, err)
}

func (l *Ledger) answered() {
	l.outstanding--
	l.endIfIdle()
}

func (l *Ledger) endIfIdle() {
	if l.outstanding == 0 && !l.inPass && l.waiter != nil {
		l.endTry(l.err)
	}
}

func (l *Ledger) endTry(err error) {
	if err != nil {
		// Partitions fail in any order, which leaves many more extents than gaps.
		l.missing = slices.Clone(l.missing.Sorted())
	}
	l.waiter.TryEnded(l.report, err)
	l.waiter, l.report.Tally = nil, Tally{}
}
