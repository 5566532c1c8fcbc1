package ledger

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/otelsink/otelsink/internal/otlp"
)

// errOverlooked fails a pass that ended without a cause and yet left something out.
var errOverlooked = errors.New("some items were neither sent nor set aside, which is a fault in the sink")

// A Pass is one try's walk over its payload. It is for one goroutine, and can be
// reused once it has ended.
//
// Whatever the pass is not told has been dealt with is missing again at its end.
// So a pass that stops early, or holds items back, loses none.
type Pass struct {
	ledger *Ledger
	// wanted is what was missing at the start, and ahead what Next has yet to give.
	wanted, ahead otlp.Set
	aheadSpace    otlp.Set // the memory of ahead, kept for the next pass
	handled       otlp.Set
	unhandled     uint64 // a count of positions
	refusals      map[otlp.Extent]int
	// Records counts what has been handed to Kafka, with each dead letter as one.
	Records int
}

// Begin starts a try. The one before must have ended.
func (p *Pass) Begin(l *Ledger, waiter Waiter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*p = Pass{ledger: l, wanted: l.missing.Sorted(), refusals: maps.Clone(l.refusals), aheadSpace: p.aheadSpace, handled: p.handled[:0]}
	p.aheadSpace = append(p.aheadSpace[:0], p.wanted...)
	p.ahead = p.aheadSpace
	for _, e := range p.wanted {
		p.unhandled += e.To - e.From
	}
	l.missing, l.err, l.inPass, l.waiter = nil, nil, true, waiter
}

// Done reports whether nothing is left to deal with.
func (p *Pass) Done() bool { return p.unhandled == 0 }

// Unhandled returns what is left to deal with.
func (p *Pass) Unhandled() otlp.Set {
	p.handled = p.handled.Sorted()
	return p.wanted.Without(p.handled)
}

// Next returns the next missing stretch of an item. Items must come in order.
func (p *Pass) Next(item otlp.Extent) (otlp.Extent, bool) {
	if len(p.ahead) > 0 && p.ahead[0].From < item.From {
		p.skip(otlp.Extent{To: item.From})
	}
	return p.ahead.Take(item)
}

// Narrow settles every position that is not in a sorted set. Call it before Next.
func (p *Pass) Narrow(only otlp.Set) {
	others := p.ahead.Without(only)
	p.handle(others)
	p.ahead = p.ahead.Without(others)
}

// NoMoreItems settles the positions after the last item.
func (p *Pass) NoMoreItems() { p.skip(otlp.Everything) }

// skip settles positions at which the payload has no item.
func (p *Pass) skip(bounds otlp.Extent) {
	for e, ok := p.ahead.Take(bounds); ok; e, ok = p.ahead.Take(bounds) {
		p.handle(otlp.Set{e})
	}
}

func (p *Pass) handle(covers otlp.Set) {
	p.handled.Add(covers...)
	for _, e := range covers {
		p.unhandled -= e.To - e.From
	}
}

// Sent makes a record or a dead letter outstanding. The Ledger must be told its
// outcome exactly once, which may happen first.
func (p *Pass) Sent(covers otlp.Set) {
	p.handle(covers)
	p.Records++
}

// Fail leaves positions for the next try.
func (p *Pass) Fail(covers otlp.Set, err error) {
	p.handle(covers)
	p.update(func(l *Ledger) { l.miss(covers, err) })
}

// Return hands positions back to the message's sender. That does not fail the try.
// They stay missing, since the sender takes nothing back if the try fails after all.
func (p *Pass) Return(covers otlp.Set) { p.Fail(covers, nil) }

// Discard settles positions without writing them.
func (p *Pass) Discard(covers otlp.Set) { p.handle(covers) }

// Refused reports whether the broker has refused such a record for its size.
func (p *Pass) Refused(covers otlp.Set) bool {
	return p.refusals != nil && len(covers) == 1 && p.refusals[covers[0]] > 0
}

// UseSecondRefusal reports whether the broker has refused a record again when it
// was resent. That evidence counts once, since the limit may be raised later.
func (p *Pass) UseSecondRefusal(e otlp.Extent) bool {
	if p.refusals[e] < 2 {
		return false
	}
	p.update(func(l *Ledger) { l.refusals[e] = 1 })
	return true
}

// NoteDestination reports the signal and topic, if they are the message's first.
func (p *Pass) NoteDestination(signal otlp.Signal, topic string) {
	p.update(func(l *Ledger) {
		if l.report.Signal == otlp.Auto {
			l.report.Signal, l.report.Topic = signal, topic
		}
	})
}

// NoteFindings reports the payload's repairs, its unknown fields and what the rules
// did, unless an earlier try has.
func (p *Pass) NoteFindings(f *otlp.Findings) {
	if f.Repairs == 0 && f.Unknown == 0 && f.Rules == nil {
		return
	}
	p.update(func(l *Ledger) {
		if l.findingsNoted {
			return
		}
		l.findingsNoted, l.report.Repairs, l.report.Unknown = true, f.Repairs, f.Unknown
		l.report.Rules = slices.Clone(f.Rules)
		for _, field := range f.UnknownFields {
			l.report.UnknownParents = append(l.report.UnknownParents, field.Parent)
		}
	})
}

// NoteRejection reports something that cannot become records.
func (p *Pass) NoteRejection(r Rejection) {
	p.update(func(l *Ledger) {
		l.report.Rejection = cmp.Or(l.report.Rejection, &r)
		if r.Dropped {
			count(&l.report.Dropped, r.Reason, 1)
		}
	})
}

// End ends the pass. What it has not dealt with is missing, for the given cause.
func (p *Pass) End(cause error) {
	p.update(func(l *Ledger) {
		if !p.Done() {
			l.miss(p.Unhandled(), cmp.Or(cause, errOverlooked))
		}
		l.outstanding += p.Records
		l.inPass = false
		l.endIfIdle()
	})
}

func (p *Pass) update(change func(*Ledger)) {
	p.ledger.mu.Lock()
	defer p.ledger.mu.Unlock()
	change(p.ledger)
}
