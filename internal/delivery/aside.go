package delivery

import (
	"bytes"
	"fmt"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/ledger"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
)

const (
	// largestAside bounds the memory that a letter takes while it is gathered.
	largestAside = 8 << 20
	// Past either of these, the rest of a payload's unwritable items share letters.
	// A tiny payload can inflate to very many resources, or to many items that
	// would each take a copy of a large one.
	mostLetters     = 1000
	mostLetterBytes = 64 << 20
)

// A rejected is part of a message, or all of it, that cannot become records.
type rejected struct {
	ledger.Rejection
	route.Key          // as far as it is known
	covers    otlp.Set // sorted
	value     []byte   // a payload of its own, which the letter takes over
	returned  bool     // it is the whole message, and goes back to the caller
	raw       bool     // it is as the sender wrote it, and has passed no rules
	// These say how value is read.
	input, contentEncoding string
}

// An aside gathers unwritable items, so that they make one letter and not one each.
type aside struct {
	rejected
	extract otlp.Extract
	items   int
	first   int // bytes up to the end of the first item
}

// tooManyLetters reports whether the payload's further items must share letters.
func (p *pass) tooManyLetters() bool {
	return p.letters >= mostLetters || p.letterBytes >= mostLetterBytes
}

// setAside adds an item to the letter that is being gathered.
func (p *pass) setAside(it *otlp.Item, why ledger.Rejection, to route.Key) {
	a := &p.aside
	if a.Signal != it.Signal {
		p.flushAside()
	}
	a.extract.Add(it)
	a.covers.Add(it.Extent)
	if a.items == 0 {
		a.Rejection, a.Key, a.first = why, to, a.extract.Len()
		if p.tooManyLetters() {
			a.Topic, a.Reason = "", otlp.ReasonTooManyItems
			a.Text = fmt.Sprintf("the payload has made %d dead letters of %d bytes, so its other unwritable items share letters; the first here: %s",
				p.letters, p.letterBytes, why.Text)
		}
	}
	a.items++
	if a.extract.Len()-a.first >= largestAside {
		p.flushAside()
	}
}

// endAside ends the letter that is being gathered, unless letters are shared.
func (p *pass) endAside() {
	if !p.tooManyLetters() {
		p.flushAside()
	}
}

// flushAside rejects what has been gathered.
func (p *pass) flushAside() {
	if p.aside.items == 0 {
		return
	}
	a := p.aside
	p.aside = aside{}
	// A replay writes no new letter that would only repeat the one it came from.
	a.returned = p.message.Replay && a.items == p.items && a.covers[0].From == 0 && a.covers[len(a.covers)-1].EndsItem()
	a.value, a.input = a.extract.Take(), input.OTLP.Name
	p.reject(a.rejected)
}

// rejectPayload rejects all that is left of the message.
func (p *pass) rejectPayload(invalid *otlp.Error) {
	policy := p.writer.cfg.OnInvalid
	r := p.unreadable(invalid, p.Unhandled())
	r.contentEncoding = p.message.contentEncoding()
	if invalid.Reason == otlp.ReasonInterrupted || len(r.covers) == 0 {
		return
	}
	p.NoteDestination(invalid.Signal, "")
	r.returned = r.covers[0] == otlp.Everything && policy == Fallback || p.message.Replay && p.Records == 0
	if p.needsValue(r) {
		if !p.reserve() {
			return
		}
		r.value = p.message.Value
		if !p.message.Given {
			r.value = bytes.Clone(r.value)
		}
	}
	p.reject(r)
}

// unreadable describes bytes that are rejected as they came, without their value.
func (p *pass) unreadable(invalid *otlp.Error, covers otlp.Set) rejected {
	return rejected{
		Rejection: ledger.Rejection{Reason: invalid.Reason, Text: p.writer.cfg.causeOf(invalid)},
		Key:       route.Key{Topic: p.message.Topic, Signal: invalid.Signal},
		covers:    covers,
		raw:       !p.message.Ruled,
		input:     p.writer.inputOf(p.message),
	}
}

// needsValue reports whether a letter will hold the rejected bytes.
func (p *pass) needsValue(r rejected) bool {
	return !r.returned && p.writer.cfg.OnInvalid != Drop && !p.omits(r)
}

// reject applies the policy.
func (p *pass) reject(r rejected) {
	r.Dropped = !r.returned && p.writer.cfg.OnInvalid == Drop
	r.Omitted = !r.returned && !r.Dropped && p.omits(r)
	p.NoteRejection(r.Rejection)
	if r.returned {
		p.try.result.Outcome = Returned
		p.Return(r.covers)
		return
	}
	if r.Dropped {
		p.Discard(r.covers)
		return
	}
	p.letters++
	p.letterBytes += len(r.value)
	err := p.sendLetter(r)
	if err != nil {
		p.Fail(r.covers, letterError(err))
	}
}
