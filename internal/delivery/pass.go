package delivery

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/conversion"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/ledger"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
)

// A pass is one try's walk over its payload. It stops once the batch's err is set,
// and the ledger then keeps whatever it has not dealt with for the next try.
type pass struct {
	*Batch
	ledger.Pass
	message *Message
	try     *try
	ledger  *ledger.Ledger
	now     time.Time // the records' timestamp

	items         int // in the payload
	headers       []kgo.RecordHeader
	headerValues  map[string]string // those that templates have asked for
	route         *route.Route      // of the last item
	topic         *topic            // of that route
	routeResource int

	aside                aside
	letters, letterBytes int
}

func (p *pass) payload() {
	defer func() {
		if r := recover(); r != nil {
			p.rejectPayload(otlp.PanicError(r))
		}
	}()
	m := p.message
	opened, invalid := p.writer.converter.Open(input.Message{
		Value: m.Value, Headers: m.readingHeaders(), EventTime: m.EventTime, Ruled: m.Ruled, AwaitTurn: p.awaitTurn,
	})
	if invalid != nil {
		p.rejectPayload(invalid)
		return
	}
	p.items, p.headers = opened.Len, p.writer.recordHeaders(p.message)
	invalid = cmp.Or(p.checkBadItems(opened.Findings()), p.checkHeaders())
	if invalid != nil {
		p.rejectPayload(invalid)
	} else {
		p.writeItems(opened)
	}
	opened.Close() // This is not deferred, since its state is unknown after a panic.
}

// oddID keeps an item out of a batch, where it would cost the reader all the others.
var oddID = ledger.Rejection{
	Reason: otlp.ReasonMalformed,
	Text:   "an item has a trace or span ID of the wrong length, for which readers of OTLP would refuse its whole batch",
}

func (p *pass) writeItems(opened *conversion.Conversion) {
	found := opened.Findings()
	p.NoteFindings(found)
	p.skipReplayed(found)
	checksIDs := found.HasOddIDs && p.writer.cfg.Output.Layout.Packed
	for it := range opened.Items() {
		for e, ok := p.Next(it.Extent); ok; e, ok = p.Next(it.Extent) {
			if it.Resource.Serial != p.routeResource {
				p.endAside()
				p.route, p.routeResource = p.routeOf(it), it.Resource.Serial
				p.topic = p.topicOf(p.route)
			}
			if refusal := p.route.Refusal; refusal != nil {
				p.setAside(it.Part(e), ledger.Rejection{Reason: refusal.Reason, Text: refusal.Cause}, p.route.Key)
			} else if checksIDs && it.HasOddID() {
				p.setAside(it.Part(e), oddID, p.route.Key)
			} else if p.route.Err != nil {
				p.Fail(otlp.Set{e}, p.route.Err)
			} else {
				opened.Write(it, e, p.topic, p.Refused(otlp.Set{e}))
			}
			if p.err != nil {
				return
			}
		}
	}
	opened.Flush()
	p.flushAside()
	p.rejectBadItems(found.BadItems)
	if p.err == nil {
		p.NoMoreItems()
	}
}

// routeOf returns the route of the items of one resource.
func (p *pass) routeOf(it *otlp.Item) (r *route.Route) {
	if p.message.Topic != "" {
		r = p.routes.To(route.Key{Topic: p.message.Topic, Signal: it.Signal})
	} else {
		r = p.unlessLooping(p.routes.For(it, p.header))
	}
	if r.Unopened() {
		p.open(r)
	}
	if p.route == nil {
		p.NoteDestination(r.Signal, r.Topic)
	}
	return r
}

// header looks each name up once, as a payload can have very many resources and a
// message very many headers.
func (p *pass) header(name string) string {
	if p.headerValues == nil {
		p.headerValues = map[string]string{}
	}
	if _, known := p.headerValues[name]; !known {
		p.headerValues[name] = p.message.header(name)
	}
	return p.headerValues[name]
}

// awaitTurn waits until there is memory for a large payload: a turn, and room in
// the buffer, where the turn before may have left a record as large as a payload.
func (p *pass) awaitTurn() bool {
	if p.message.Turn == nil {
		return true
	}
	for !p.expired() {
		ctx, cancel := context.WithDeadline(p.ctx, p.deadline())
		taken := p.message.Turn.Take(ctx)
		cancel()
		if taken {
			return p.reserve()
		}
	}
	return false
}

// checkHeaders applies the limit on output to the headers, which a sender can
// make large and every record repeats.
func (p *pass) checkHeaders() *otlp.Error {
	var size int64
	for _, h := range p.headers {
		size += int64(len(h.Key) + len(h.Value))
	}
	if limit := p.writer.cfg.Output.MaxBytes; size*int64(p.items) > limit {
		return otlp.Errorf(otlp.ReasonOutputTooLarge,
			"%d bytes of headers on each of %d records come to over %d bytes, the limit (MAX_OUTPUT_BYTES)", size, p.items, limit)
	}
	return nil
}
