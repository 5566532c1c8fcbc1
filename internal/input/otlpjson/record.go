package otlpjson

import (
	"github.com/otelsink/otelsink/internal/otlp"
)

// This file reads redpanda.otel.v1 records, in camelCase or snake_case.

// records is indexed by signal. Each is the signal's item with the four members of
// its resource and scope, all under the record's tags. What they hold is OTLP's.
var records = func() (all [otlp.SignalSlots]*object) {
	for _, s := range otlp.Signals {
		resource := resourcesOf(s).object
		scope := resource.members[resource.Contents.Index].object
		item := itemsOf(s).object
		parts := [...]*object{otlp.PartResource: resource, otlp.PartScope: scope, otlp.PartItem: item}
		o := newObject(item.Message)
		for _, f := range otlp.Shapes[s].Record.Fields {
			origin := otlp.Origins[s][f.Index]
			field := *f
			field.Msg = origin.Field.Msg
			o.add(&field, parts[origin.Part].members[origin.Field.Index].object)
		}
		all[s] = o
	}
	return all
}()

// itemsOf returns the member of a signal's scope that lists its items.
func itemsOf(s otlp.Signal) *member {
	resource := resourcesOf(s).object
	scope := resource.members[resource.Contents.Index].object
	return scope.members[scope.Contents.Index]
}

// ReadRecords adds the item of each record in data to the payload.
func (r *Reader) ReadRecords(p *otlp.Payload, data []byte) *otlp.Error {
	r.base64IDs = true
	defer func() { r.base64IDs = false }()
	return r.readEach(p, data, (*Reader).record)
}

// record reads the record at the cursor.
func (r *Reader) record() bool {
	start := r.Pos
	s, ok := r.signalOfRecord()
	if !ok {
		return false
	}
	r.Pos, r.start, r.failedSignal = start, -1, s
	r.out, r.irregular, r.trail = r.lastRecord[:0], false, append(r.trail[:0], itemsOf(s))
	if !r.object(records[s], 1) {
		return false
	}
	r.lastRecord = r.out
	if e := r.payload.CommitRecord(s, r.out, !r.irregular); e != nil {
		r.Err = e
		return false
	}
	return true
}

// signalOfRecord finds the signal that knows most of the keys of the object at the cursor.
func (r *Reader) signalOfRecord() (otlp.Signal, bool) {
	start := r.Pos
	var unknown [otlp.SignalSlots]int
	hasEnvelope, isRequest := false, false
	for name := range r.keysAt(start) {
		for _, s := range otlp.Signals {
			if key := records[s].byKey[string(name)]; key.member == nil {
				unknown[s]++
				isRequest = isRequest || requests[s].byKey[string(name)].member != nil || resourcesOf(s).object.byKey[string(name)].holdsList()
			} else if otlp.Origins[s][key.Index].Part != otlp.PartItem && key.Msg != nil {
				hasEnvelope = true
			}
		}
	}
	if r.Err != nil {
		return otlp.Auto, false
	}
	s, e := r.payload.ChooseSignal(unknown)
	switch {
	case isRequest:
		e = otlp.Foreign(otlp.WhatRequest)
	case !hasEnvelope && min(unknown[otlp.Traces], unknown[otlp.Metrics], unknown[otlp.Logs]) > 0:
		// Rows and plain JSON share a few keys with records, and would lose the rest.
		e = otlp.Foreign(otlp.WhatNoRecord)
	}
	if e != nil {
		r.Pos, r.Err = start, e
	}
	return s, e == nil
}

func (k jsonKey) holdsList() bool { return k.member != nil && k.List }
