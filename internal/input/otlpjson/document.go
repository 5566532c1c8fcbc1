// Package otlpjson reads OTLP/JSON, and the spellings that real senders give it,
// straight into OTLP protobuf.
package otlpjson

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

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
	r.Reset(data)
	r.payload, r.path, r.maxDepth, r.limit = p, r.path[:0], p.MaxDepth, p.MaxScratchBytes
	defer func() { r.Data, r.out = nil, nil }()
	for _, more := r.NextDocument(); more; _, more = r.NextDocument() {
		r.failedSignal = otlp.Auto
		if !r.document() {
			return r.describeFailure()
		}
	}
	return nil
}

// describeFailure gives the reader's error its reason, signal and place.
func (r *Reader) describeFailure() *otlp.Error {
	e, ok := errors.AsType[*otlp.Error](r.Err)
	if !ok {
		e = &otlp.Error{Reason: otlp.ReasonMalformed, Cause: r.Err.Error()}
	}
	if errors.Is(r.Err, jsontext.ErrTooDeep) {
		e.Reason = otlp.ReasonTooDeep
	}
	e.Signal, e.Path = cmp.Or(e.Signal, r.failedSignal), r.path.String()
	e.Cause += " (" + r.Place() + ")"
	return e
}

// document reads one request, which may hold several signals, or one
// bare resource object.
func (r *Reader) document() bool {
	r.items, r.unknown, r.stray = 0, 0, ""
	start := r.Pos
	r.start = start
	if r.Peek() == '[' {
		return r.Skip() && r.refuse(start, "the payload holds a JSON list, where OTLP has an object")
	}
	var current, bare [otlp.SignalSlots]bool
	var legacy [otlp.SignalSlots][]int
	sharedKey := false // resource or schemaUrl, which name no signal
	for more := r.Open('{', '}'); more; more = r.More('}') {
		name, ok := r.Key()
		if !ok {
			return false
		}
		s, key, isBare := topLevelKey(name)
		switch {
		case traceWrappers[string(name)] && r.Peek() == '{':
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
			r.noteUnknown(name)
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
			if !current[s] && !r.readResources(s, false) {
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
	r.Pos = end
	if r.items > 0 || r.unknown == 0 {
		return true
	}
	cause := "the JSON holds no span, metric or log, and has keys that OTLP does not"
	if r.stray != "" {
		cause += fmt.Sprintf(", such as %q", r.stray)
	} else {
		cause += "; expected resourceSpans, resourceMetrics or resourceLogs with their items"
	}
	return r.refuse(start, cause)
}

// traceWrappers holds the keys under which Jaeger's v3 API and Tempo's v2 API
// put a request.
var traceWrappers = map[string]bool{"result": true, "trace": true}

// readWrapped reads the resourceSpans of the object at the cursor. Without
// them, the wrapper is an unknown key.
func (r *Reader) readWrapped(wrapper string) bool {
	found := false
	for more := r.Open('{', '}'); more; more = r.More('}') {
		name, ok := r.Key()
		if !ok {
			return false
		}
		if key := requests[otlp.Traces].byKey[string(name)]; key.member != nil && !key.legacy {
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

// topLevelKey finds the signal whose request or bare resource has this key.
func topLevelKey(name []byte) (_ otlp.Signal, _ jsonKey, bare bool) {
	for _, s := range otlp.Signals {
		if key, ok := requests[s].byKey[string(name)]; ok {
			return s, key, false
		}
		if key, ok := resourcesOf(s).object.byKey[string(name)]; ok {
			return s, key, true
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
	if bare && !r.value(resourcesOf(s), 0) || !bare && !r.member(resourcesOf(s), &seen, 0) {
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

// noteUnknown counts a key that the table lacks. Errors may quote it only if it
// is a word that begins like one of the envelope's, since other keys are the
// sender's data.
func (r *Reader) noteUnknown(name []byte) {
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
