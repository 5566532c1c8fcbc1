// Package otlpjson reads OTLP/JSON, and the spellings that real senders give it,
// straight into OTLP protobuf.
package otlpjson

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
)

// LooksLikeJSON reports whether data is blank or begins as an object or list does.
func LooksLikeJSON(data []byte) bool {
	t := jsontext.Reader{Data: data}
	c, more := t.NextDocument()
	return !more || c == '{' || c == '['
}

// Read adds each JSON document in data to the payload.
func (r *Reader) Read(p *otlp.Payload, data []byte) *otlp.Error {
	return r.readEach(p, data, (*Reader).documentOrList)
}

// readEach calls read with the cursor at each document in data.
func (r *Reader) readEach(p *otlp.Payload, data []byte, read func(*Reader) bool) *otlp.Error {
	r.Reset(data)
	r.payload, r.path, r.maxDepth, r.limit = p, r.path[:0], p.MaxDepth, p.MaxScratchBytes
	r.Revisits, r.trail = true, r.trail[:0]
	defer func() {
		r.Reset(nil)
		r.out, r.bad = nil, nil
	}()
	for _, more := r.NextDocument(); more; _, more = r.NextDocument() {
		r.failedSignal = otlp.Auto
		if !read(r) {
			return r.describeFailure()
		}
	}
	return nil
}

// describeFailure gives the reader's error its reason, signal and place.
func (r *Reader) describeFailure() *otlp.Error {
	e := r.failure()
	e.Path = cmp.Or(e.Path, r.path.String())
	return e
}

// failure is describeFailure without the path.
func (r *Reader) failure() *otlp.Error {
	e, ok := errors.AsType[*otlp.Error](r.Err)
	if !ok {
		e = &otlp.Error{Reason: otlp.ReasonMalformed, Cause: r.Err.Error()}
	}
	if errors.Is(r.Err, jsontext.ErrTooDeep) {
		e.Reason = otlp.ReasonTooDeep
	}
	e.Signal = cmp.Or(e.Signal, r.failedSignal)
	e.Cause += " (" + r.Place() + ")"
	return e
}

// documentOrList reads a document, or a list of them as Vector writes it.
func (r *Reader) documentOrList() bool {
	if r.Peek() != '[' {
		return r.document()
	}
	start := r.Pos
	for more := r.Open('[', ']'); more; more = r.More(']') {
		if r.Peek() != '{' {
			r.Pos = start
			return r.Skip() && r.refuse(start, "the payload holds a JSON list of other things than OTLP requests"+plainAdvice)
		}
		if !r.document() {
			return false
		}
	}
	return r.Err == nil
}

// document reads one request, which may hold several signals, or one
// bare resource object.
func (r *Reader) document() bool {
	r.items, r.unknown, r.stray = 0, 0, ""
	start := r.Pos
	r.start = start
	var current, bare [otlp.SignalSlots]bool
	var legacy [otlp.SignalSlots][]int
	sharedKey := false // resource or schemaUrl, which name no signal
	misplaced := ""
	var leftOut []int // where the keys are that only a bare resource has a use for
	for more := r.Open('{', '}'); more; more = r.More('}') {
		at := r.Pos
		name, ok := r.Key()
		if !ok {
			return false
		}
		s, key, isBare := r.topLevelKey(name)
		if key.member == nil && !r.atWrapper(name) || isBare {
			leftOut = append(leftOut, at)
			if !r.fits(len(leftOut) * limitPerKey) {
				return false
			}
		}
		switch {
		case r.atWrapper(name):
			before := len(r.payload.Buffer(otlp.Traces))
			if !r.readWrapped(string(name)) {
				return false
			}
			if len(r.payload.Buffer(otlp.Traces)) > before {
				current[otlp.Traces] = true
			}
			continue
		case key.member == nil:
			if foreignKeys[string(name)] == otlp.WhatProfiles {
				r.Pos, r.Err = start, otlp.Foreign(otlp.WhatProfiles)
				return false
			}
			r.noteStray(name)
			if r.atObjects() && resemblesListKey(fold(name)) {
				misplaced = string(name)
			}
		case isBare:
			if key.List {
				bare[s] = true
			} else {
				sharedKey = true
			}
		case key.legacy:
			legacy[s] = append(legacy[s], r.Pos)
			if !r.fits(len(legacy[s]) * limitPerDeferred) {
				return false
			}
		default:
			before := len(r.payload.Buffer(s))
			if !r.readResources(s, false) {
				return false
			}
			if len(r.payload.Buffer(s)) > before {
				current[s] = true
			}
			continue
		}
		if !r.Skip() {
			return false
		}
	}
	if r.Err != nil {
		return false
	}
	end := r.Pos
	for _, s := range otlp.Signals {
		for _, pos := range legacy[s] {
			r.Pos = pos
			if current[s] {
				r.payload.NoteUnknown([]byte("batches"), r.parent)
			} else if !r.readResources(s, false) {
				return false
			}
		}
		r.Pos = start
		if bare[s] && !r.readResources(s, true) {
			return false
		}
	}
	// A resource without a list is an empty envelope only if it is OTLP's. Any
	// signal's table can tell.
	r.Pos = start
	if sharedKey && bare == [otlp.SignalSlots]bool{} && r.items+r.unknown == 0 && !r.readResources(otlp.Traces, true) {
		r.failedSignal = otlp.Auto
		return false
	}
	if bare == [otlp.SignalSlots]bool{} && (r.items > 0 || !sharedKey) {
		for _, r.Pos = range leftOut {
			name, _ := r.Key()
			r.payload.NoteUnknown(name, r.parent)
		}
	}
	r.Pos = end
	if misplaced != "" {
		return r.refuse(start, fmt.Sprintf("expected resourceSpans, resourceMetrics or resourceLogs, found a list under %.60q", misplaced))
	}
	if r.items > 0 || r.unknown == 0 {
		return true
	}
	cause := "the JSON holds no span, metric or log, and has keys that OTLP does not"
	if r.stray != "" {
		cause += fmt.Sprintf(", such as %q", r.stray)
	} else {
		cause += "; expected resourceSpans, resourceMetrics or resourceLogs with their items" + plainAdvice
	}
	return r.refuse(start, cause)
}

// traceWrappers holds the keys under which Jaeger's v3 API and Tempo's v2 API
// put a request.
var traceWrappers = map[string]bool{"result": true, "trace": true}

// atWrapper reports whether the value at the cursor, under this key, may be such a request.
func (r *Reader) atWrapper(name []byte) bool { return traceWrappers[string(name)] && r.Peek() == '{' }

// limitPerKey is how much of the limit the position of a key counts for.
const limitPerKey = 16

// readWrapped reads the resourceSpans of the object at the cursor. Without
// them, the wrapper is an unknown key.
func (r *Reader) readWrapped(wrapper string) bool {
	found := false
	for more := r.Open('{', '}'); more; more = r.More('}') {
		name, ok := r.Key()
		if !ok {
			return false
		}
		if s, key, bare := r.topLevelKey(name); s == otlp.Traces && !bare && !key.legacy {
			found, ok = true, r.readResources(otlp.Traces, false)
		} else {
			r.noteUnknown(name)
			ok = r.Skip()
		}
		if !ok {
			r.path = append(r.path, otlp.Step{Name: wrapper, Index: -1})
			return false
		}
	}
	if !found {
		r.unknown++
	}
	return r.Err == nil
}

// topLevelKey finds the signal whose request or bare resource has this key, or
// has a list that the key nearly names. The key's value is at the cursor.
func (r *Reader) topLevelKey(name []byte) (_ otlp.Signal, _ jsonKey, bare bool) {
	for _, s := range otlp.Signals {
		if key, ok := requests[s].byKey[string(name)]; ok {
			return s, key, false
		}
		if key, ok := resourcesOf(s).object.byKey[string(name)]; ok {
			return s, key, true
		}
	}
	if !r.atObjects() {
		return otlp.Auto, jsonKey{}, false
	}
	folded := fold(name)
	for _, s := range otlp.Signals {
		if f := requests[s].nearList(folded); f != nil && resembles(folded, fold([]byte(f.name))) {
			r.payload.Renumbered = true
			return s, jsonKey{member: f}, false
		}
		if f := resourcesOf(s).object.nearList(folded); f != nil {
			return s, jsonKey{member: f}, true
		}
	}
	return otlp.Auto, jsonKey{}, false
}

// readResources adds the list of resources at the cursor, or the one bare
// resource, to the signal's bytes.
func (r *Reader) readResources(s otlp.Signal, bare bool) bool {
	r.out, r.irregular, r.failedSignal = r.payload.Buffer(s), false, s
	items := r.items
	var seen uint64
	if bare && !r.envelope(resourcesOf(s), -1) || !bare && !r.member(resourcesOf(s), &seen, 0) {
		return false
	}
	if set := r.payload.Signal; set != otlp.Auto && set != s && r.items > items {
		r.Err = otlp.WrongSignal(s, set)
		return false
	}
	if e := r.payload.Commit(s, r.out, !r.irregular); e != nil {
		r.Err = e
		return false
	}
	if !r.setAsideBadItems() {
		return false
	}
	r.failedSignal = otlp.Auto
	return true
}

// refuse fails on the document from start to the cursor, by name if it is
// a known format.
func (r *Reader) refuse(start int, cause string) bool {
	r.Err = cmp.Or(nameForeignJSON(r.Data[start:r.Pos]), &otlp.Error{Reason: otlp.ReasonNotOTLP, Cause: cause})
	r.Pos = start
	return false
}
