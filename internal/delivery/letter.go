package delivery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/header"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/ledger"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
)

// A letter is a dead letter on its way. Its parts are acknowledged in order, by
// one goroutine.
type letter struct {
	key     ledger.LetterKey
	ledger  *ledger.Ledger
	route   *route.Route
	buffer  *buffer
	charged int // to the buffer
	why     ledger.Rejection
	covers  otlp.Set
	left    int // parts
	err     error
}

// smallestPart keeps a tiny topic limit from cutting a letter into millions of records.
const smallestPart = 64

func letterError(err error) error { return fmt.Errorf("the dead letter cannot be written: %w", err) }

// sendLetter cuts a letter to fit its topic. A retry that cuts it the same way
// goes on after the parts that were acknowledged.
func (p *pass) sendLetter(r rejected) error {
	to := p.routes.To(route.Key{Topic: p.writer.router.DeadLetter})
	if to.Unopened() {
		p.open(to)
	}
	if to.Err != nil {
		return to.Err
	}
	if !p.reserve() {
		return p.err
	}
	content := p.describeLetter(r)
	const manyParts = 1 << 30
	key, headers := []byte(content.MessageID), content.Headers(manyParts, manyParts)
	partSize := max(kafka.Room(to.Kafka.Target(), len(key), headers), smallestPart)
	if kafka.Room(to.Kafka.Limit(), len(key), headers) < smallestPart {
		return fmt.Errorf("topic %q: its limit of %d bytes leaves no room beside the key and headers (fix: raise its max.message.bytes)",
			to.Topic, to.Kafka.Limit())
	}
	parts := max((len(r.value)+partSize-1)/partSize, 1)

	l := &letter{
		key:    ledger.LetterKey{ID: content.ID, From: r.covers[0].From, PartSize: partSize},
		ledger: p.ledger, route: to, buffer: &p.writer.buffer, why: r.Rejection, covers: r.covers,
	}
	var records []*kafka.Record
	for i := p.ledger.PartsWritten(l.key); i < parts; i++ {
		record := &kafka.Record{Ack: l}
		record.Key, record.Headers = key, content.Headers(i+1, parts)
		record.Value = r.value[i*partSize : min((i+1)*partSize, len(r.value))]
		records = append(records, record)
	}
	l.left = len(records)
	l.charged = p.chunk.charge(cap(r.value) + len(records)*kafka.Size(len(key), 0, headers))
	p.Sent(r.covers)
	if parts == 1 {
		to.Kafka.Produce(records[0])
	} else {
		to.Kafka.ProduceInOrder(records)
	}
	return nil
}

// Acknowledge implements kafka.Acknowledger.
func (l *letter) Acknowledge(err error) {
	l.route.Note(err)
	l.left--
	l.err = cmp.Or(l.err, err)
	if l.left > 0 {
		if l.err == nil {
			l.ledger.PartWritten(l.key)
		}
		return
	}
	l.buffer.refund(l.charged)
	if l.err == nil {
		l.ledger.LetterWritten(l.key, l.why)
	} else {
		l.ledger.Failed(l.covers, ledger.Failure{Err: letterError(l.err), Uncertain: errors.Is(l.err, kafka.ErrUncertain)})
	}
}

// describeLetter returns what a dead letter says about its value.
func (p *pass) describeLetter(r rejected) *deadletter.Letter {
	// Whatever a sender controls is cut short, so that the headers always fit.
	const longestID, longestHeader = 1024, 256
	l := &deadletter.Letter{
		MessageID: p.message.ID[:min(len(p.message.ID), longestID)],
		ID:        deadletter.ContentID(r.value),
		Reason:    string(r.Reason), Error: r.Text, Time: time.Now(), Origin: p.writer.cfg.Origin, Topic: r.Topic,
		Output:    deadletter.OutputOf(p.writer.cfg.Output),
		EventTime: p.message.EventTime,
		Rules:     p.rulesOf(r), Omitted: r.Omitted,
	}
	if r.Signal != otlp.Auto {
		l.Signal = r.Signal.String()
	}
	if r.Omitted {
		return l // The rest is the sender's text, and only a replay needs it.
	}
	l.Input = r.input[:min(len(r.input), longestHeader)]
	l.ContentEncoding = r.contentEncoding[:min(len(r.contentEncoding), longestHeader)]
	l.MessageHeaders = map[string]string{}
	for _, name := range p.writer.cfg.CopyHeaders {
		// A replay copies it onto records, so it is kept whole or not at all.
		if value, present := header.Lookup(p.message.Headers, name); present && len(value) <= longestHeader {
			l.MessageHeaders[strings.ToLower(name)] = value
		}
	}
	needed := p.writer.readHeaders
	if r.raw {
		needed = slices.Concat(needed, p.writer.ruleHeaders)
	}
	for _, name := range needed {
		if value, present := header.Lookup(p.message.Headers, name); present {
			l.MessageHeaders[name] = value[:min(len(value), longestHeader)]
		}
	}
	return l
}
