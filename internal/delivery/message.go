package delivery

import (
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/budget"
	"github.com/otelsink/otelsink/internal/header"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/ledger"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
)

// A Message is one payload to deliver.
type Message struct {
	// ID and the content together tell a retry from a new message.
	ID string
	// Retry says that the message is resent after a Failure, while the rest of
	// its batch is held back.
	Retry bool
	// Value and Headers are not used once Add has returned, unless Given says that
	// the caller will never change Value, which spares a dead letter a copy.
	Value   []byte
	Given   bool
	Headers map[string]string
	// EventTime is zero if the message has none.
	EventTime time.Time
	// ReadAs, if not nil, stands in for the Headers that say how Value is read.
	ReadAs map[string]string
	// Turn, if not nil, is taken if the payload is large. Add returns it.
	Turn *budget.Ticket
	// RecordHeaders go on every record, and must not change afterwards.
	RecordHeaders []kgo.RecordHeader
	// Watcher, if not nil, is given the result the moment that it is known.
	Watcher Watcher

	// Replay marks the value of a dead letter. Where all of it is still
	// unwritable, the outcome is Returned and no second letter is written.
	Replay bool
	// Ruled says that Value has passed the rules before, and so skips them.
	Ruled bool
	// Only, if not nil, is an earlier Result.Remaining: the rest is not sent.
	Only otlp.Set
	// OldNumbering says that Only comes from the first way of reading payloads. It
	// is then ignored for a payload whose items may now be numbered differently.
	OldNumbering bool
	// Topic, if not empty, overrides the configured topics.
	Topic string
}

// A Watcher is called once, from any goroutine. It must not block, or keep r.
type Watcher interface {
	Finished(r *Result)
}

func (m *Message) header(name string) string { return header.Get(m.Headers, name) }

// recordHeaders returns all the headers of a message's records.
func (w *Writer) recordHeaders(m *Message) []kgo.RecordHeader {
	headers := append(slices.Clip(m.RecordHeaders), w.cfg.Headers...)
	for _, name := range w.cfg.CopyHeaders {
		// A copy must not rival the sink's own trace context.
		taken := slices.ContainsFunc(headers, func(h kgo.RecordHeader) bool { return strings.EqualFold(h.Key, name) })
		if value, ok := header.Lookup(m.Headers, name); ok && !taken {
			headers = append(headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
		}
	}
	return headers
}

// keyOf hashes everything that decides what a message's records are.
func (w *Writer) keyOf(m *Message) ledger.Key {
	key := ledger.Key{ID: m.ID, Size: len(m.Value), Content: maphash.Bytes(contentSeed, m.Value)}
	mix := func(s string) { key.Content = key.Content*31 + maphash.String(contentSeed, s) }
	mix(m.Topic)
	mix(strconv.FormatBool(m.Ruled))
	format := w.inputOf(m)
	mix(format)
	mix(m.contentEncoding())
	// OTLP makes no use of the event time, which some sources set anew when they redeliver.
	if format != input.OTLP.Name && !m.EventTime.IsZero() {
		key.Content = key.Content*31 + maphash.Comparable(contentSeed, m.EventTime.UnixNano())
	}
	for _, name := range w.readHeaders {
		mix(m.header(name))
	}
	// To a condition and on a record, an empty header is not the same as none.
	for _, names := range [][]string{w.ruleHeaders, w.cfg.CopyHeaders} {
		for _, name := range names {
			value, present := header.Lookup(m.Headers, name)
			mix(value)
			mix(strconv.FormatBool(present))
		}
	}
	return key
}

var contentSeed = maphash.MakeSeed()

// An Outcome is how one try at a message ended.
type Outcome uint8

// The outcomes.
const (
	// Failed asks for the message again. What was written will not be repeated.
	Failed Outcome = iota
	// Delivered means that every item is acknowledged, as a record or within a
	// dead letter, or was dropped by the policy.
	Delivered
	// Returned means that the payload is invalid and nothing was written.
	Returned
)

// ReasonItemTooLarge sets aside one item, whose record is over its topic's limit.
const ReasonItemTooLarge otlp.Reason = "item_too_large"

// Reasons lists every reason for a rejection.
var Reasons = []otlp.Reason{
	otlp.ReasonMalformed, otlp.ReasonNotOTLP, otlp.ReasonUnknownSignal, otlp.ReasonWrongSignal,
	otlp.ReasonPayloadTooLarge, otlp.ReasonTooDeep, otlp.ReasonOutputTooLarge, otlp.ReasonTooManyItems, otlp.ReasonPanic,
	ReasonItemTooLarge, route.ReasonTopicInvalid, route.ReasonTopicReserved, route.ReasonTooManyTopics, route.ReasonTopicUnavailable,
}

// A Result is what one try at a message came to.
type Result struct {
	ID      string
	Outcome Outcome
	// Err is why the outcome is Failed.
	Err error
	// Waited is the time from Add to the result.
	Waited time.Duration
	ledger.Report

	ledger *ledger.Ledger
}

// Remaining returns the parts of a failed message that are not acknowledged. It
// returns Everything while any is outstanding, so close the Writer first.
func (r *Result) Remaining() otlp.Set { return r.ledger.Missing() }
