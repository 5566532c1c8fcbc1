package otlpjson

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
)

// This file decides what becomes of strays: keys that their message does not
// have. Each is read as the field that it stands for, or is counted as unknown, or
// is a fault because its message would be empty without it.

// keysAt yields the keys of the well-formed object at start, each with the cursor
// at its value. A key is valid until the next string is read. Unless the loop is
// left early, the cursor ends after the object.
func (r *Reader) keysAt(start int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		r.Pos = start
		for more := r.Open('{', '}'); more; more = r.More('}') {
			name, ok := r.Key()
			r.Peek()
			value := r.Pos
			if !ok || !yield(name) || r.Pos == value && !r.Skip() {
				return
			}
		}
	}
}

// readStrays goes over the object at start again, now that its own keys are read.
func (r *Reader) readStrays(m *object, start int, seen *uint64, depth int, wrapped bool) bool {
	if m.Message == otlp.AnyValue && *seen == 0 && r.isPlainObject(m, start, wrapped) {
		r.Pos = start
		return r.plainValue(m, depth)
	}
	var lost *otlp.Error
	lostAt, bare := 0, start == r.start
	for name := range r.keysAt(start) {
		if m.byKey[string(name)].member != nil {
			continue
		}
		name = slices.Clone(name) // trying the value may read another string
		key := fold(name)
		switch f := r.standsFor(m, key, *seen); {
		case f != nil:
			r.noteRenumbering(m, f.Bit)
			if !r.member(f, seen, depth) {
				return false
			}
		case !wrapped && *seen&m.choice == 0 && r.atChoice(m, key):
			r.noteRenumbering(m, m.choice)
			if !r.fields(m, seen, depth, true) {
				return false
			}
		case m.choice != 0 && key == m.wrapper && r.At("null"):
			// A generic encoder's oneof that is not set.
		case bare:
			if _, other, _ := r.topLevelKey(name); other.member == nil && !r.atWrapper(name) {
				r.payload.NoteUnknown(name, r.parent)
			}
		case m.Contents != nil && r.atObjects() && resemblesListKey(key):
			r.Err = otlp.Errorf(otlp.ReasonNotOTLP, "expected %q, found a list under %.60q", m.Contents.Desc.JSONName(), name)
			return false
		default:
			r.noteUnknown(name)
			if lost == nil {
				lost, lostAt = r.lossAt(m, name, key, *seen), r.Pos
			}
		}
	}
	if lost != nil && m.isEmpty(*seen) {
		r.Pos, r.Err = lostAt, lost
	}
	return r.Err == nil
}

// standsFor returns the field to read the value at the cursor as, or nil.
func (r *Reader) standsFor(m *object, key string, seen uint64) *member {
	if m.Contents != nil && r.atObjects() {
		if f := m.nearList(key); f != nil {
			return f
		}
	}
	if f := m.byFolded[key]; f != nil && seen&(f.Bit|f.Rivals) == 0 && r.typeFits(f) {
		return f
	}
	return nil
}

// typeFits reports whether the value at the cursor is of a type that f can have.
func (r *Reader) typeFits(f *member) bool {
	switch c := r.Peek(); {
	case r.At("null"):
		return true
	case f.List && f.Msg != nil && f.Msg != otlp.AnyValue:
		return r.atObjects() || c == '[' && !r.atContent()
	case f.List || f.Packed:
		return c == '['
	case f.Kind == otlp.KindMessage:
		return c == '{' || f.Msg == otlp.AnyValue
	}
	pos, size, repairs := r.Pos, len(r.out), r.payload.Repairs
	fits := r.value(f, 0)
	r.Pos, r.out, r.payload.Repairs, r.Err = pos, r.out[:size], repairs, nil
	return fits
}

// atChoice reports whether the value at the cursor is a wrapper of m's oneof, as
// generic encoders write one: an object that has one of its fields.
func (r *Reader) atChoice(m *object, key string) bool {
	if m.choice == 0 || key != m.wrapper || r.Peek() != '{' {
		return false
	}
	start := r.Pos
	defer func() { r.Pos = start }()
	for name := range r.keysAt(start) {
		if f := r.standsFor(m, fold(name), 0); f != nil && f.Bit&m.choice != 0 {
			return true
		}
	}
	return false
}

// noteRenumbering is told of fields that are read from a stray.
func (r *Reader) noteRenumbering(m *object, fields uint64) {
	holdsItems := m.Contents != nil && fields&m.Contents.Bit != 0
	holdsPoints := fields&m.essence != 0 && (m.Message == metricItem || m.byFolded["datapoints"] != nil)
	if holdsItems || holdsPoints {
		r.payload.Renumbered = true
	}
}

// isEmpty reports whether an m with these fields lacks what it is sent for.
func (m *object) isEmpty(seen uint64) bool {
	if m.Contents != nil {
		return seen&m.Contents.Bit == 0
	}
	return seen&cmp.Or(m.essence, ^uint64(0)) == 0
}

// lossAt returns the fault that the unknown key at the cursor is if its message
// stays empty, or nil. An error quotes only a key that is nearly one of OTLP's.
func (r *Reader) lossAt(m *object, name []byte, key string, seen uint64) *otlp.Error {
	if !m.isEmpty(seen) || !r.atContent() {
		return nil
	}
	var isLoss bool
	switch f := m.byFolded[key]; {
	case m.Message == metricItem && slices.Contains(retiredKeys, key):
		return otlp.Errorf(otlp.ReasonNotOTLP, "the metric has its points under %q, %s", name, otlp.RetiredAdvice)
	case m.Contents != nil:
		isLoss = r.atObjects()
	case m.essence == 0:
		isLoss = r.trail[len(r.trail)-1].Role == otlp.RoleItem
	case m.Desc.ParentFile() == metricItem.Desc.ParentFile():
		// A metric or a point may well be empty, so a small extra beside it is no loss.
		isLoss = r.Peek() == '{' || r.Peek() == '[' || m.choice != 0 && key == m.wrapper || f != nil && f.Bit&m.essence != 0
	default:
		isLoss = true
	}
	if !isLoss {
		return nil
	}
	return otlp.Errorf(otlp.ReasonNotOTLP, "the %s has its content under a key that OTLP does not have, and would be empty without it", m.Desc.Name())
}

// atContent reports whether the value at the cursor is other than null, {} or [].
func (r *Reader) atContent() bool {
	c := r.Peek()
	if c != '{' && c != '[' {
		return !r.At("null")
	}
	ahead := jsontext.Reader{Data: r.Data, Pos: r.Pos + 1}
	return ahead.Peek() != '}' && ahead.Peek() != ']'
}

// atObjects reports whether the value at the cursor is a list that begins with an object.
func (r *Reader) atObjects() bool {
	ahead := jsontext.Reader{Data: r.Data, Pos: r.Pos}
	return ahead.Peek() == '[' && ahead.Open('[', ']') && ahead.Peek() == '{'
}

// noteUnknown counts a key that is left out.
func (r *Reader) noteUnknown(name []byte) {
	r.payload.NoteUnknown(name, r.parent)
	r.noteStray(name)
}

// parent names the message at the cursor.
func (r *Reader) parent() string {
	const mostSteps = 8
	var names []string
	for _, f := range r.trail[:min(len(r.trail), mostSteps)] {
		names = append(names, f.name)
	}
	return cmp.Or(strings.Join(names, "."), "request")
}

// noteStray counts a key that the table lacks, in case the document has no items.
// Errors may quote it only if it is a word that begins like one of the envelope's,
// since other keys are the sender's data.
func (r *Reader) noteStray(name []byte) {
	const longest, reported = 32, 16
	r.unknown++
	if r.stray != "" || r.unknown > reported || r.items > 0 || len(name) > longest {
		return
	}
	word := strings.ToLower(string(name))
	if strings.Trim(word, "abcdefghijklmnopqrstuvwxyz_") != "" {
		return
	}
	for _, prefix := range []string{"resource", "scope", "span", "metric", "log", "instrumentation"} {
		if strings.HasPrefix(word, prefix) {
			r.stray = string(name)
		}
	}
}
