package convert

import (
	"fmt"
	"strings"
)

// readJSON adds each JSON document in data to the payload.
func (p *payload) readJSON(data []byte) *Error {
	r := &p.jsonReader
	r.data, r.pos, r.err, r.path = data, 0, nil, r.path[:0]
	defer func() { r.data, r.out = nil, nil }()
	for {
		if _, more := r.nextDocument(); !more {
			return nil
		}
		if !p.readJSONDocument() {
			r.err.Path = r.path.String()
			r.err.Cause += " (" + r.place() + ")"
			return r.err
		}
	}
}

// readJSONDocument reads one request, which may hold several signals, or one
// bare resource object.
func (p *payload) readJSONDocument() bool {
	r := &p.jsonReader
	r.items, r.unknown, r.stray = 0, 0, ""
	start := r.pos
	if r.start = start; r.peek() == '[' {
		return r.skip() && p.refuseJSON(start, "the payload holds a JSON list, where OTLP has an object")
	}
	var current, bare signalSet
	var legacy [signalSlots][]int
	sharedKey := false // resource or schemaUrl, which name no signal
	for more := r.open('{', '}'); more; more = r.more('}') {
		name, ok := r.key()
		if !ok {
			return false
		}
		s, key, isBare := topLevelKey(name)
		switch {
		case traceWrappers[string(name)] && r.peek() == '{':
			before := len(p.owned[Traces])
			if !p.readWrapped(string(name)) {
				return false
			}
			if len(p.owned[Traces]) > before {
				current |= 1 << Traces
			}
			continue
		case key.field == nil:
			if foreignKeys[string(name)] == whatProfiles {
				r.pos, r.err = start, foreign(whatProfiles)
				return false
			}
			r.noteUnknown(name)
		case isBare:
			if key.list {
				bare |= 1 << s
			} else {
				sharedKey = true
			}
		case key.legacy:
			legacy[s] = append(legacy[s], r.pos)
			if !r.fits(len(legacy[s]) * limitPerDeferred) {
				return false
			}
		default:
			before := len(p.owned[s])
			if !p.readResources(s, false) {
				return false
			}
			if len(p.owned[s]) > before {
				current |= 1 << s
			}
			continue
		}
		if !r.skip() {
			return false
		}
	}
	if r.err != nil {
		return false
	}
	end := r.pos
	for _, s := range Signals {
		for _, pos := range legacy[s] {
			if r.pos = pos; !current.has(s) && !p.readResources(s, false) {
				return false
			}
		}
		if r.pos = start; bare.has(s) && !p.readResources(s, true) {
			return false
		}
	}
	// A resource without a list is an empty envelope only if it is OTLP's. Any
	// signal's table can tell.
	if r.pos = start; sharedKey && bare == 0 && r.items+r.unknown == 0 && !p.readResources(Traces, true) {
		r.err.Signal = Auto
		return false
	}
	if r.pos = end; r.items > 0 || r.unknown == 0 {
		return true
	}
	cause := "the JSON holds no span, metric or log, and has keys that OTLP does not"
	if r.stray != "" {
		cause += fmt.Sprintf(", such as %q", r.stray)
	} else {
		cause += "; expected resourceSpans, resourceMetrics or resourceLogs with their items"
	}
	return p.refuseJSON(start, cause)
}

// traceWrappers holds the keys under which Jaeger's v3 API and Tempo's v2 API
// put a request.
var traceWrappers = map[string]bool{"result": true, "trace": true}

// readWrapped reads the resourceSpans of the object at the cursor. Without
// them, the wrapper is an unknown key.
func (p *payload) readWrapped(wrapper string) bool {
	r, found := &p.jsonReader, false
	for more := r.open('{', '}'); more; more = r.more('}') {
		name, ok := r.key()
		if !ok {
			return false
		}
		if key := shapes[Traces].request.byKey[string(name)]; key.field != nil && !key.legacy {
			found, ok = true, p.readResources(Traces, false)
		} else {
			r.noteUnknown(name)
			ok = r.skip()
		}
		if !ok {
			r.path = append(r.path, step{wrapper, -1})
			return false
		}
	}
	if !found {
		r.unknown++
	}
	return r.err == nil
}

// topLevelKey finds the signal whose request or bare resource has this key.
func topLevelKey(name []byte) (_ Signal, _ jsonKey, bare bool) {
	for _, s := range Signals {
		if key, ok := shapes[s].request.byKey[string(name)]; ok {
			return s, key, false
		}
		if key, ok := shapes[s].resource.msg.byKey[string(name)]; ok {
			return s, key, true
		}
	}
	return Auto, jsonKey{}, false
}

// readResources adds the list of resources at the cursor, or the one bare
// resource, to the signal's bytes.
func (p *payload) readResources(s Signal, bare bool) bool {
	r, shape := &p.jsonReader, shapes[s]
	r.out, r.irregular = p.owned[s], false
	start, items := len(r.out), r.items
	var seen uint64
	if bare && !r.value(shape.resources, 0) || !bare && !r.member(shape.resources, &seen, 0) {
		r.err.Signal = s
		return false
	}
	if set := p.conv.opts.Signal; set != Auto && set != s && r.items > items {
		r.err = wrongSignal(s, set)
		return false
	}
	if r.irregular {
		if p.spare, r.err = p.normalizer.appendRegular(p.spare[:0], shape.request, r.out[start:]); r.err != nil {
			return false
		}
		r.out = append(r.out[:start], p.spare...)
	}
	p.owned[s] = r.out
	return r.fits(len(p.owned[Traces]) + len(p.owned[Metrics]) + len(p.owned[Logs]))
}

// refuseJSON fails on the document from start to the cursor, by name if it is
// a known format.
func (p *payload) refuseJSON(start int, cause string) bool {
	r := &p.jsonReader
	if r.err = nameForeignJSON(r.data[start:r.pos]); r.err == nil {
		r.err = &Error{Reason: ReasonNotOTLP, Cause: cause}
	}
	r.pos = start
	return false
}

// noteUnknown counts a key that the table lacks. Errors may quote it only if it
// is a word that begins like one of the envelope's, since other keys are the
// sender's data.
func (r *jsonReader) noteUnknown(name []byte) {
	const longest, reported = 32, 16
	if r.unknown++; r.stray != "" || r.unknown > reported || r.items > 0 || len(name) > longest {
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
