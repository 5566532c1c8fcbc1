package otlpjson

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
)

// This file sets aside the items that cannot be read, each as a request of its own.

// A badItem waits for the rest of its scope and resource to be read.
type badItem struct {
	text []byte
	err  *otlp.Error
	path otlp.Path
	// openings holds the text that leads to the item, innermost first. Each piece
	// leaves an object and a list open.
	openings [][]byte
}

// item appends a span, metric or log, or passes over it if the fault is its own.
func (r *Reader) item(f *member, index, depth int) bool {
	r.items++
	p := r.payload
	start, size, steps := r.Pos, len(r.out), len(r.trail)
	repairs, unknown, described := p.Repairs, p.Unknown, len(p.UnknownFields)
	if r.value(f, depth) {
		return true
	}
	if isPastLimit(r.Err) {
		return false
	}
	fault, faultAt := r.Err, r.Pos
	r.Pos, r.Err = start, nil
	wellFormed := r.Skip()
	end := r.Pos
	r.Pos, r.Err = faultAt, fault
	if !wellFormed {
		return false
	}
	if len(r.bad) == otlp.MaxBadItems {
		e := r.failure()
		r.Err = otlp.Errorf(e.Reason, "more than %d items cannot be read, so the payload is set aside whole; here, %v", otlp.MaxBadItems, fault)
		return false
	}
	path := append(slices.Clone(r.path), otlp.Step{Name: f.name, Index: index})
	r.bad = append(r.bad, badItem{text: r.Data[start:end], err: r.failure(), path: path})
	r.Pos, r.Err, r.out, r.path, r.trail = end, nil, r.out[:size], r.path[:0], r.trail[:steps]
	p.Repairs, p.Unknown, p.UnknownFields = repairs, unknown, p.UnknownFields[:described]
	// An earlier release may have written this item, emptied, and given it a number.
	p.Renumbered = true
	return true
}

func isPastLimit(err error) bool {
	e, ok := errors.AsType[*otlp.Error](err)
	return ok && (e.Reason == otlp.ReasonTooDeep || e.Reason == otlp.ReasonPayloadTooLarge) || errors.Is(err, jsontext.ErrTooDeep)
}

// envelope appends a resource or a scope, and gives its text to the bad items in
// it. The index of a bare resource is -1.
func (r *Reader) envelope(f *member, index int) bool {
	start, known := r.Pos, len(r.bad)
	if !r.value(f, 0) {
		return false
	}
	if len(r.bad) == known {
		return true
	}
	opening := r.opening(f.object, start)
	for i := known; i < len(r.bad); i++ {
		item := &r.bad[i]
		item.openings = append(item.openings, opening)
		if index >= 0 {
			item.path = append(item.path, otlp.Step{Name: f.name, Index: index})
		}
	}
	return true
}

// opening returns the object at start as it came but for its lists of scopes or
// items, and then the beginning of one such list.
func (r *Reader) opening(m *object, start int) []byte {
	text := []byte{'{'}
	r.Pos = start
	for more := r.Open('{', '}'); more; more = r.More('}') {
		from := r.Pos
		name, _ := r.Key()
		key := fold(name)
		holdsItems := r.Peek() == '[' && (m.nearList(key) != nil || resemblesListKey(key))
		if start == r.start {
			_, other, _ := r.topLevelKey(name)
			holdsItems = holdsItems || r.atWrapper(name) || other.member != nil && other.List
		}
		r.Skip()
		if !holdsItems {
			text = append(append(text, bytes.TrimSpace(r.Data[from:r.Pos])...), ',')
		}
	}
	return fmt.Appendf(text, "%s[", m.members[m.Contents.Index].quoted)
}

// setAsideBadItems hands the payload those of the resources that were just read.
func (r *Reader) setAsideBadItems() bool {
	for _, item := range r.bad {
		value := fmt.Appendf(nil, "{%s[", resourcesOf(r.failedSignal).quoted)
		for _, opening := range slices.Backward(item.openings) {
			value = append(value, opening...)
		}
		value = append(append(value, item.text...), "]}]}]}"...)
		item.err.Path = item.path.String()
		if e := r.payload.SetAside(value, item.err); e != nil {
			r.Err = e
			return false
		}
	}
	r.bad = r.bad[:0]
	return true
}
