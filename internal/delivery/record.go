package delivery

import (
	"errors"
	"slices"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/ledger"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/route"
)

// An entry is a Kafka record with its way back to the ledger.
type entry struct {
	kafka.Record
	chunk   *chunk
	charged int // for bytes that lie outside the chunk
	ledger  *ledger.Ledger
	route   *route.Route
	items   int
	covers  otlp.Set
	space   [1]otlp.Extent // holds covers, as a rule
}

// Acknowledge implements kafka.Acknowledger.
func (e *entry) Acknowledge(err error) {
	e.route.Note(err)
	if err == nil {
		e.ledger.Written(e.route.Signal, e.items, len(e.Key)+len(e.Value))
	} else {
		e.ledger.Failed(e.covers, failureOf(err))
	}
	e.release()
}

// release gives up the entry's memory, after which the entry must not be used.
func (e *entry) release() {
	if e.charged > 0 {
		e.Key, e.Value = nil, nil
		e.chunk.buffer.refund(e.charged)
	}
	e.chunk.release(1)
}

func failureOf(err error) ledger.Failure {
	return ledger.Failure{Err: err, TooLarge: errors.Is(err, kafka.ErrTooLarge), Uncertain: errors.Is(err, kafka.ErrUncertain)}
}

// A draft is a record in the spare bytes of the batch's chunk, before it is known
// to fit its topic. The next draft overwrites it.
type draft struct {
	output.Record
	route *route.Route
	// bytes is the key and then the value, unless that is large and not written yet.
	bytes                []byte
	keyBytes, valueBytes int
	size                 int // as the topic's limit counts it
}

// A topic is a route as a layout sees it.
type topic struct {
	pass  *pass
	route *route.Route
	room  int // for the present message's headers
}

func (t *topic) Room() int                  { return t.room }
func (t *topic) Write(record output.Record) { t.pass.write(record, t.route) }

func (t *topic) Partition(key []byte) int32 {
	return kafka.PartitionOf(key, t.pass.writer.cfg.Output.ByTrace(t.route.Signal), t.route.Kafka.Partitions())
}

// topicOf returns the batch's one topic for a route, or nil if that is not open.
func (p *pass) topicOf(r *route.Route) *topic {
	if r.Kafka == nil {
		return nil
	}
	t := p.topics[r]
	if t == nil {
		t = &topic{pass: p, route: r}
		p.topics[r] = t
	}
	t.room = kafka.Room(r.Kafka.BatchedTarget(), 0, p.headers)
	return t
}

// write sends a record if it fits its topic, and otherwise divides it or sets it aside.
func (p *pass) write(record output.Record, r *route.Route) {
	if r.Err != nil {
		p.Fail(record.Covers(), r.Err)
		return
	}
	if p.err != nil || !p.reserve() {
		return
	}
	d := draft{Record: record, route: r, bytes: record.AppendKey(p.chunk.spare())}
	d.keyBytes = len(d.bytes)
	if record.Large() {
		d.valueBytes = len(r.Prefix) + record.Size()
	} else {
		d.bytes = record.AppendValue(append(d.bytes, r.Prefix...))
		d.valueBytes = len(d.bytes) - d.keyBytes
	}
	d.size = kafka.Size(d.keyBytes, d.valueBytes, p.headers)
	if d.size <= r.Kafka.Target() && !p.Refused(record.Covers()) {
		p.send(&d)
	} else {
		p.writeOversize(&d)
	}
}

// finish makes a draft an entry of the batch's chunk, which it then holds.
func (p *pass) finish(d *draft) *entry {
	if len(d.bytes) < d.keyBytes+d.valueBytes {
		d.bytes = d.AppendValue(append(slices.Grow(d.bytes, d.valueBytes), d.route.Prefix...))
	}
	c := p.chunk
	c.entries = c.entries[:len(c.entries)+1]
	e := &c.entries[len(c.entries)-1]
	e.charged = c.claim(d.bytes)
	if d.keyBytes > 0 {
		e.Key = d.bytes[:d.keyBytes]
	}
	e.Value, e.Headers, e.Timestamp = d.bytes[d.keyBytes:], p.headers, p.now
	e.Ack, e.ByTrace, e.items = e, p.writer.cfg.Output.ByTrace(d.route.Signal), d.Items()
	e.Partition = d.Partition()
	e.Placed = e.Partition != output.ByKey
	e.chunk, e.ledger, e.route, e.covers = c, p.ledger, d.route, append(e.space[:0], d.Covers()...)
	p.lastSize = len(d.bytes)
	return e
}

func (p *pass) send(d *draft) {
	e := p.finish(d)
	p.Sent(e.covers)
	d.route.Kafka.Produce(&e.Record)
}
