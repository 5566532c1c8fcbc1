// Package edit holds the rules that change what they keep: remove, hash, mask and
// set. They work on regular OTLP bytes, and copy nothing until something changes.
package edit

import (
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/subject"
	"github.com/otelsink/otelsink/internal/wire"
)

// An Editor applies one rule, on one goroutine. It does one of four jobs.
type Editor struct {
	splicer
	// keys, if not nil, chooses attributes. They are hashed if there is a hasher, or else removed.
	keys   *keyMatcher
	hasher *hasher
	masker *masker
	// settings has the attributes to set in each part.
	settings [subject.Item + 1][]setting
}

// Edit appends the changed form of b, which is a regular m, and reports whether it
// differs. It stops once dst is longer than limit, and the result is then unfinished.
func (e *Editor) Edit(dst []byte, part subject.Part, m *otlp.Message, b []byte, limit int) (_ []byte, changed bool) {
	e.splicer = splicer{src: b, dst: dst, limit: limit}
	switch {
	case e.keys != nil, e.masker != nil && e.masker.mayMatch(b):
		e.walk(m, 0, len(b))
	case len(e.settings[part]) > 0:
		e.set(e.settings[part], m, 0, len(b))
	}
	return e.finish()
}

// walk visits every attribute or every text of the message at src[from:to].
func (e *Editor) walk(m *otlp.Message, from, to int) {
	for from < to && !e.full() {
		tag, start, end := wire.FieldAt(e.src, from)
		at := field{from, start, end}
		switch f := m.Lookup(tag); {
		case f.Msg == otlp.KeyValue && e.keys != nil:
			e.visitAttribute(at)
		case f.Kind == otlp.KindMessage:
			e.walkInside(f.Msg, at)
		case e.masker != nil && (f.Kind == otlp.KindString || f.Kind == otlp.KindBytes):
			e.maskText(at)
		}
		from = end
	}
}

func (e *Editor) walkInside(m *otlp.Message, at field) {
	opened := e.open(at)
	e.walk(m, at.start, at.end)
	e.close(at, opened)
}
