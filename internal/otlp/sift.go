package otlp

import (
	"iter"

	"github.com/otelsink/otelsink/internal/wire"
)

// This file takes a protobuf request item by item. It runs only on requests that
// have a fault or a blemish, and only once their envelope is known to be sound.

// A branch is a resource or a scope, as it came.
type branch struct {
	bytes  []byte
	index  int    // in its list
	others []byte // its fields without its list, once they have been asked for
}

// wrap returns the branch with one element in its list.
func (b *branch) wrap(l *Level, element []byte) []byte {
	if b.others == nil {
		b.others = []byte{}
		for rest := b.bytes; len(rest) > 0; {
			tag, _, n := wire.ConsumeField(rest)
			if tag != l.List.Tag && (tag != legacyTag || l.Msg.legacy == nil) {
				b.others = append(b.others, rest[:n]...)
			}
			rest = rest[n:]
		}
	}
	return wire.AppendBytes(b.others[:len(b.others):len(b.others)], l.List.Tag, element)
}

// A rawItem is an item that has not been checked, and its place.
type rawItem struct {
	bytes           []byte
	index           int
	resource, scope branch
}

// request returns a request that holds only the item.
func (it *rawItem) request(shape *Shape) []byte {
	return wire.AppendBytes(nil, shape.Resources.Tag, it.resource.wrap(&shape.Resource, it.scope.wrap(&shape.Scope, it.bytes)))
}

// A rawList is a list in a message that is well-formed, but may be irregular.
type rawList struct {
	rest, value []byte
	tag         uint64
	count       int
}

func (l *rawList) next() bool {
	for len(l.rest) > 0 {
		tag, value, n := wire.ConsumeField(l.rest)
		l.rest = l.rest[n:]
		if tag == l.tag {
			l.value = value
			l.count++
			return true
		}
	}
	return false
}

// rawItems yields a request's items. Each is valid until the next.
func rawItems(request []byte) iter.Seq[*rawItem] {
	shape := Shapes[Traces] // every signal has the same envelope
	return func(yield func(*rawItem) bool) {
		var it rawItem
		for resources := (rawList{rest: request, tag: shape.Resources.Tag}); resources.next(); {
			it.resource = branch{bytes: resources.value, index: resources.count - 1}
			scopes := rawList{rest: resources.value, tag: shape.Resource.List.Tag}
			if current := scopes; !current.next() {
				scopes.tag = legacyTag
			}
			for scopes.next() {
				it.scope = branch{bytes: scopes.value, index: scopes.count - 1}
				for items := (rawList{rest: scopes.value, tag: shape.Scope.List.Tag}); items.next(); {
					it.bytes, it.index = items.value, items.count-1
					if !yield(&it) {
						return
					}
				}
			}
		}
	}
}

// poll judges each item by itself, so that a bad one cannot hide the signal of the
// rest. It returns the one signal that the items name, or Auto. Items that have no
// blemish and fit no other signal are heard first; flawless says whether there were such.
func (p *Payload) poll(request []byte, declared Signal) (s Signal, flawless bool) {
	var sure, likely, possible signalSet
	for it := range rawItems(request) {
		var v verdict
		for _, s := range Signals {
			v.readings[s] = p.scanner.scanItem(s, request, it.bytes)
		}
		v.weigh(declared)
		switch {
		case v.best.only() == Auto:
			possible |= v.best
		case v.fewest == 0 && v.readable == v.best:
			sure |= v.best
		default:
			likely |= v.best
		}
	}
	switch {
	case sure != 0:
		return sure.only(), true
	case likely != 0:
		return likely.only(), false
	case possible.has(declared):
		return declared, false
	}
	return Auto, false
}

// sift adds the items that can be read as s, and sets the others aside. If it
// refuses the request, it has noted nothing.
func (p *Payload) sift(s Signal, request []byte, whole bool) *Error {
	before := p.Mark()
	bad, e := p.setAsideBadItems(s, request, whole)
	if e == nil {
		p.normalizer.omit = bad
		p.owned[s], e = p.normalizer.appendRegular(p.owned[s], Shapes[s].Request, request)
	}
	if e != nil {
		p.Undo(before)
		return e
	}
	// Some of the bad items were once written, and took a position.
	p.Renumbered = p.Renumbered || len(bad) > 0
	return nil
}

// setAsideBadItems returns the offsets of the items that it has set aside.
func (p *Payload) setAsideBadItems(s Signal, request []byte, whole bool) (bad []int, _ *Error) {
	p.scanner.strict = true
	defer func() { p.scanner.strict = false }()
	shape, good := Shapes[s], 0
	for it := range rawItems(request) {
		fault := p.scanner.scanItem(s, request, it.bytes).fault
		if fault == faultNone {
			good++
			continue
		}
		p.scanner.path = append(p.scanner.path,
			Step{shape.Scope.List.Desc.JSONName(), it.index},
			Step{shape.Resource.List.Desc.JSONName(), it.scope.index},
			Step{shape.Resources.Desc.JSONName(), it.resource.index})
		why := p.scanError(s, true)
		if fault == faultDepth {
			return nil, why
		}
		if e := p.SetAside(it.request(shape), why); e != nil {
			return nil, e
		}
		bad = append(bad, cap(request)-cap(it.bytes))
	}
	if whole && good == 0 {
		return nil, p.BadItems[0].Err // with nothing to write, one letter holds it all, byte for byte
	}
	return bad, nil
}
