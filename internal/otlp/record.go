package otlp

import (
	"cmp"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/wire"
)

// This file turns a redpanda.otel.v1 record back into OTLP. Nested messages are
// the same in both, so only the outermost tags change.

// A Part is the message of a request that a record's field belongs to.
type Part uint8

// The parts, from the outside in.
const (
	PartResource Part = iota
	PartScope
	PartItem
)

// An Origin is where OTLP has one of a record's fields.
type Origin struct {
	Part  Part
	Field *Field
}

// Origins is indexed by Signal, and then by the index of the record's field.
var Origins = func() (all [SignalSlots][]Origin) {
	for _, s := range Signals {
		shape := Shapes[s]
		envelope := map[string]Origin{
			"resource": {PartResource, shape.Resource.Shared}, "resource_schema_url": {PartResource, shape.Resource.URL},
			"scope": {PartScope, shape.Scope.Shared}, "scope_schema_url": {PartScope, shape.Scope.URL},
		}
		for _, f := range shape.Record.Fields {
			origin, ok := envelope[string(f.Desc.Name())]
			if !ok {
				origin = Origin{PartItem, shape.Item.Field(f.Desc.Name())}
			}
			all[s] = append(all[s], origin)
		}
	}
	return all
}()

// AddRecord validates one protobuf record of any signal, and adds its item.
func (p *Payload) AddRecord(record []byte) *Error {
	s, e := p.signalOfRecord(record)
	if e != nil {
		return e
	}
	found := p.scanRecord(s, record, true)
	if found.fault != faultNone {
		return p.scanError(s, true)
	}
	request := p.appendRequest(p.owned[s], s, record)
	if found.irregular {
		// A field that a record does not have may be one that OTLP has, and so is unchecked.
		if p.scanner.scan(Shapes[s].Request, request[len(p.owned[s]):], 0).fault != faultNone {
			return p.scanError(s, true)
		}
	}
	return p.Commit(s, request, !found.irregular)
}

// CommitRecord is Commit for a protobuf record, whose nested messages must be valid OTLP.
func (p *Payload) CommitRecord(s Signal, record []byte, regular bool) *Error {
	return p.Commit(s, p.appendRequest(p.owned[s], s, record), regular)
}

// ChooseSignal returns the signal of a record, given what reading it as each signal
// costs. A negative cost rules a signal out. The cheapest wins, and SIGNAL or else
// the header decides a tie.
func (p *Payload) ChooseSignal(costs [SignalSlots]int) (Signal, *Error) {
	best := cheapest(costs)
	s := best.only()
	if declared := cmp.Or(p.Signal, p.Hint); best.has(declared) {
		s = declared
	}
	switch {
	case p.Signal != Auto && s != p.Signal:
		e := Errorf(ReasonWrongSignal, "the record seems to hold %s, but SIGNAL is set to %s", best, p.Signal)
		e.Signal = s
		return Auto, e
	case s == Auto:
		return Auto, Errorf(ReasonUnknownSignal, "the record could hold %s: send an %s header or set SIGNAL", best, SignalHeader)
	}
	return s, nil
}

func cheapest(costs [SignalSlots]int) (best signalSet) {
	least := math.MaxInt
	for _, s := range Signals {
		switch cost := costs[s]; {
		case cost < 0:
		case cost < least:
			best, least = 1<<s, cost
		case cost == least:
			best |= 1 << s
		}
	}
	return best
}

// signalOfRecord reads the record as each signal. The reading with the fewest
// blemishes wins if it shows a mark of its signal. Without one, text passes for IDs
// and for messages too easily, so all the readings tie.
func (p *Payload) signalOfRecord(record []byte) (Signal, *Error) {
	var v verdict
	var costs [SignalSlots]int
	for _, s := range Signals {
		v.readings[s] = p.scanRecord(s, record, false)
		costs[s] = v.readings[s].blemishes()
		switch v.readings[s].fault {
		case faultNone:
		case faultDepth:
			return Auto, p.scanError(s, true)
		default:
			costs[s] = -1
		}
	}
	best := cheapest(costs)
	for _, s := range Signals {
		if best.has(s) && (v.readings[s].hasNonText || s == Metrics && hasMetricData(record)) {
			return p.ChooseSignal(costs)
		}
	}
	if r := p.scanner.scan(Shapes[Traces].Request, record, RoleItem); r.fault == faultNone && r.items > 0 && r.unknown == 0 {
		return Auto, Foreign(WhatRequest)
	}
	// A damaged metric passes for a span with odd IDs, unless the span is expected.
	declared := cmp.Or(p.Signal, p.Hint)
	if declared != Traces && v.readings[Traces].oddIDs > 0 && costs[Metrics] < 0 {
		costs[Traces] = -1
	}
	for _, s := range Signals {
		costs[s] = min(costs[s], 0)
		if r := &v.readings[s]; r.unknown > 0 && s != declared {
			costs[s] = -1
		}
	}
	if cheapest(costs) != 0 {
		return p.ChooseSignal(costs)
	}
	s, distinct := v.likeliest(declared)
	if s == Auto {
		return Auto, Foreign(WhatNoRecord)
	}
	p.scanRecord(s, record, false)
	e := p.scanner.err()
	if distinct {
		e.Signal = s
	} else {
		e.Path, e.Cause = "", "the payload is not a redpanda.otel.v1 record: "+e.Cause
	}
	return Auto, e
}

func (p *Payload) scanRecord(s Signal, record []byte, strict bool) reading {
	p.scanner.strict = strict
	found := p.scanner.run(Shapes[s].Record, record, record, 0, 1)
	p.scanner.strict = false
	return found
}

// hasMetricData reports whether a well-formed metric record has a gauge, a sum or the like.
func hasMetricData(record []byte) bool {
	m := Shapes[Metrics].Record
	data := m.Field("gauge").Rivals
	for len(record) > 0 {
		tag, _, n := wire.ConsumeField(record)
		if f := m.Lookup(tag); f != nil && f.Bit&data != 0 {
			return true
		}
		record = record[n:]
	}
	return false
}

// appendRequest appends a well-formed record as a request of one item.
func (p *Payload) appendRequest(dst []byte, s Signal, record []byte) []byte {
	shape := Shapes[s]
	var starts [PartItem + 1]int
	for part, list := range [...]*Field{shape.Resources, shape.Resource.List, shape.Scope.List} {
		dst, starts[part] = wire.Open(dst, list.Tag)
		dst = p.appendPart(dst, s, Part(part), record)
	}
	return wire.Close(wire.Close(wire.Close(dst, starts[PartItem]), starts[PartScope]), starts[PartResource])
}

// appendPart appends the record's fields that belong to one part, under OTLP's tags.
// Unknown fields are counted with the item's.
func (p *Payload) appendPart(dst []byte, s Signal, part Part, record []byte) []byte {
	m := Shapes[s].Record
	for len(record) > 0 {
		tag, _, n := wire.ConsumeField(record)
		switch f := m.Lookup(tag); {
		case f != nil && Origins[s][f.Index].Part == part:
			_, afterTag := protowire.ConsumeVarint(record)
			dst = append(wire.AppendVarint(dst, Origins[s][f.Index].Field.Tag), record[afterTag:n]...)
		case f == nil && part == PartItem:
			p.NoteUnknown(strconv.AppendUint(nil, tag>>3, 10), func() string { return string(m.Desc.Name()) })
		}
		record = record[n:]
	}
	return dst
}
