// Package otlp is the hub of the sink: OTLP protobuf bytes, which every input
// becomes and every output comes from. It validates and repairs them, finds their
// signal, and walks their items, all by one table of fields and without decoding
// a struct.
//
// Bytes are "regular" if they hold only known fields, each singular or packed one
// at most once, and valid UTF-8. Fields may come in any order. The bytes of an
// Item are always regular.
package otlp

import (
	"cmp"

	"github.com/otelsink/otelsink/internal/wire"
)

// The limits that apply where Limits leaves them zero.
const (
	DefaultMaxPayloadBytes = 64 << 20
	DefaultMaxDepth        = 100
	DefaultMaxItems        = 1_000_000
)

// LargestPayload is the most that MaxPayloadBytes and MaxScratchBytes can be, so
// that every offset fits 32 bits.
const LargestPayload = 1 << 30

// Limits says which payloads are accepted.
type Limits struct {
	// Signal, unless Auto, is the only signal accepted.
	Signal Signal
	// MaxPayloadBytes limits a payload, before and after decompression.
	MaxPayloadBytes int
	// MaxScratchBytes limits each buffer that a payload can grow. It is never less
	// than MaxPayloadBytes.
	MaxScratchBytes int
	// MaxDepth limits nested messages, counting the record itself as the first.
	MaxDepth int
	MaxItems int
}

// WithDefaults fills in the limits that are zero.
func (l Limits) WithDefaults() Limits {
	l.MaxPayloadBytes = cmp.Or(l.MaxPayloadBytes, DefaultMaxPayloadBytes)
	l.MaxScratchBytes = max(cmp.Or(l.MaxScratchBytes, DefaultMaxPayloadBytes), l.MaxPayloadBytes)
	l.MaxDepth = cmp.Or(l.MaxDepth, DefaultMaxDepth)
	l.MaxItems = cmp.Or(l.MaxItems, DefaultMaxItems)
	return l
}

// A Payload collects the items of one message. An input format adds to it with
// AddProtobuf, or with Buffer and Commit. It is for one goroutine at a time.
type Payload struct {
	Limits
	// Hint names the signal where a protobuf request's structure cannot.
	Hint Signal
	Findings

	// requests holds each signal's items as one regular request: either the
	// caller's bytes or those in owned.
	requests, owned [SignalSlots][]byte
	// undecided holds requests that fit each signal in undecidedAs.
	undecided   []byte
	undecidedAs signalSet
	places      []place // of the runs in undecided

	scanner    scanner
	normalizer normalizer
	spare      []byte
	item       Item
	// kept stands for the items of requests once replaced is set.
	kept     []Kept
	replaced bool
	divider  divider
}

// Reset empties the payload and ends its loan of the caller's bytes. It keeps
// its scratch space.
func (p *Payload) Reset() {
	for s := range p.owned {
		p.requests[s], p.owned[s] = nil, p.owned[s][:0]
	}
	p.undecided, p.undecidedAs, p.places = p.undecided[:0], allSignals, p.places[:0]
	p.scanner.maxDepth, p.normalizer.limit, p.normalizer.payload = p.MaxDepth, p.MaxScratchBytes, p
	p.Findings = Findings{}
	p.kept, p.replaced = nil, false
	p.item, p.divider.part = Item{}, Item{}
	p.divider.reset()
}

// Buffer returns a signal's request so far. Append whole resources to it, and
// pass the result to Commit.
func (p *Payload) Buffer(s Signal) []byte { return p.owned[s] }

// Commit keeps what was appended to Buffer. That must be valid, and within
// MaxDepth. Unless it is also regular, it is repaired here.
func (p *Payload) Commit(s Signal, buffer []byte, regular bool) (e *Error) {
	if start := len(p.owned[s]); !regular {
		p.spare, e = p.normalizer.appendRegular(p.spare[:0], Shapes[s].Request, buffer[start:])
		buffer = append(buffer[:start], p.spare...)
	}
	p.owned[s] = buffer
	if len(p.owned[Traces])+len(p.owned[Metrics])+len(p.owned[Logs]) > p.MaxScratchBytes {
		return Outgrown("the payload as OTLP protobuf", p.MaxScratchBytes)
	}
	return e
}

// A Mark is a state of a Payload to go back to.
type Mark struct {
	owned    [SignalSlots][]byte
	findings Findings
}

// Mark returns the present state.
func (p *Payload) Mark() Mark { return Mark{p.owned, p.Findings} }

// Undo takes back what has been committed since the mark.
func (p *Payload) Undo(m Mark) { p.owned, p.Findings = m.owned, m.findings }

// Finish ends the adding. If large is set, it frees the scratch space of reading.
func (p *Payload) Finish(large bool) *Error {
	if e := p.settleUndecided(); e != nil {
		return e
	}
	for _, s := range Signals {
		if p.requests[s] == nil {
			p.requests[s] = p.owned[s]
		}
	}
	if large {
		p.spare, p.undecided, p.normalizer.parts = nil, nil, nil
	}
	return nil
}

// EachItem yields the items: traces, then metrics, then logs, each in the
// payload's order. With byPoint, each data point of a metric is an item. It may be
// called again, but not from within itself. The Item is valid until the next one.
func (p *Payload) EachItem(byPoint bool, yield func(*Item) bool) {
	it := &p.item
	*it = Item{payload: p}
	p.divider.reset()
	if p.replaced {
		p.eachKept(byPoint, yield)
		return
	}
	var index uint64
	for _, s := range Signals {
		shape := Shapes[s]
		it.Signal = s
		for resources := wire.Elements(p.requests[s], shape.Resources.Tag); resources.Next(); {
			it.Resource.Enter(&shape.Resource, resources.Value)
			for scopes := wire.Elements(resources.Value, shape.Resource.List.Tag); scopes.Next(); {
				it.Scope.Enter(&shape.Scope, scopes.Value)
				for items := wire.Elements(scopes.Value, shape.Scope.List.Tag); items.Next(); index++ {
					it.Body, it.Extent = items.Value, Extent{index << pointBits, (index + 1) << pointBits}
					if !it.yieldTo(byPoint, yield) {
						return
					}
				}
			}
		}
	}
}
