package otlpjson

import (
	"cmp"
	"iter"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
)

// This file tells which keys lead to items and points, for those who cut a
// document without reading it.

// A Level is a place in a document. The zero value is a document itself.
type Level struct {
	object  *object
	wrapped bool // inside the wrapper of a request or of a metric's data
}

// InMetric reports whether the level is a metric or its data. There, one member
// that leads to points can replace another.
func (l Level) InMetric() bool {
	return l.object != nil && (l.object.Message == metricItem || l.object.byKey["dataPoints"].member != nil)
}

// A Member is a key and its value, as they came.
type Member struct {
	// Key has its quotes, its colon and any white space after that.
	Key, Value []byte
	// Inner, if not nil, says that the value leads to items or points. It is the level
	// of the value if that is an object, and of its elements if it is a list.
	Inner *Level
}

// Members yields those of a well-formed object, without the lists under legacy keys
// that a current key overrides.
func (l Level) Members(text []byte) iter.Seq[Member] {
	overridden := map[*object]bool{} // by the list's elements
	l.eachMember(text, func(m Member, rank rank) bool {
		if rank == overriding {
			// A wrapper holds the resources of traces.
			overridden[cmp.Or(m.Inner.object, resourcesOf(otlp.Traces).object)] = true
		}
		return true
	})
	return func(yield func(Member) bool) {
		l.eachMember(text, func(m Member, rank rank) bool { return rank == yielding && overridden[m.Inner.object] || yield(m) })
	}
}

// A rank says how a list stands towards the other spellings of it in its object.
type rank uint8

const (
	independent rank = iota
	overriding
	yielding
)

func (l Level) eachMember(text []byte, yield func(Member, rank) bool) {
	r := Reader{Reader: jsontext.Reader{Data: text}, payload: new(otlp.Payload)}
	for more := r.Open('{', '}'); more; more = r.More('}') {
		r.Peek()
		start := r.Pos
		name, _ := r.Key()
		r.Peek()
		value := r.Pos
		inner, rank := l.below(&r, name)
		if !r.Skip() || !yield(Member{text[start:value], text[value:r.Pos], inner}, rank) {
			return
		}
	}
}

// below returns the level that the value at the cursor leads to, or nil.
func (l Level) below(r *Reader, name []byte) (*Level, rank) {
	switch {
	case l.object == nil:
		return l.belowDocument(r, name)
	case l.InMetric():
		return l.belowMetric(r, fold(name)), independent
	case l.object.Contents == nil || !r.atElements():
		return nil, independent
	}
	key := l.object.byKey[string(name)]
	switch {
	case key.member == nil && r.atObjects():
		if f := l.object.nearList(fold(name)); f != nil {
			return &Level{object: f.object}, independent
		}
	case key.member != nil && key.List && key.legacy:
		return &Level{object: key.object}, yielding
	case key.member != nil && key.List:
		return &Level{object: key.object}, overriding
	}
	return nil, independent
}

func (l Level) belowDocument(r *Reader, name []byte) (*Level, rank) {
	if !l.wrapped && r.atWrapper(name) {
		wrapper := Level{wrapped: true}
		found := false
		wrapper.eachMember(r.Data[r.Pos:], func(m Member, _ rank) bool {
			found = m.Inner != nil
			return !found
		})
		if found {
			return &wrapper, overriding
		}
	}
	s, key, bare := r.topLevelKey(name)
	traces := s == otlp.Traces && !bare
	switch {
	case key.member == nil || !key.List || !r.atElements(), l.wrapped && (!traces || key.legacy):
		return nil, independent
	case bare:
		// Several lists of a bare resource are ranked by that resource's rules.
		return Level{object: resourcesOf(s).object}.below(r, name)
	case key.legacy:
		return &Level{object: key.object}, yielding
	}
	return &Level{object: key.object}, overriding
}

func (l Level) belowMetric(r *Reader, key string) *Level {
	m := l.object
	switch f := m.byFolded[key]; {
	case f != nil && f.Bit&m.essence != 0 && !r.At("null"):
		return &Level{object: f.object}
	case !l.wrapped && r.atChoice(m, key):
		return &Level{object: m, wrapped: true}
	}
	return nil
}

// atElements reports whether the value at the cursor is a list with more than nulls.
func (r *Reader) atElements() bool {
	ahead := jsontext.Reader{Data: r.Data, Pos: r.Pos}
	if ahead.Peek() != '[' {
		return false
	}
	for more := ahead.Open('[', ']'); more; more = ahead.More(']') {
		if ahead.Peek() != 'n' || !ahead.Take("null") {
			return true
		}
	}
	return false
}
