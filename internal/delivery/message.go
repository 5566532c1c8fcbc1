package delivery

import (
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/budget"
	"github.com/otelsink/otelsink/internal/header"
	"github.com/otelsink/otelsink/pkg/convert"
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
	// Turn, if not nil, is taken if the payload is large. Add returns it.
	Turn *budget.Ticket
	// RecordHeaders go on every record, and must not change afterwards.
	RecordHeaders []kgo.RecordHeader
	// Watcher, if not nil, is given the result the moment that it is known.
	Watcher Watcher

	// Replay marks the value of a dead letter. Where all of it is still
	// unwritable, the outcome is Returned and no second letter is written.
	Replay bool
	// Only, if not nil, is an earlier Result.Remaining: the rest is not sent.
	Only []convert.Extent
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

func (m *Message) signalHint() convert.Signal {
	name := m.header(convert.SignalHeader)
	if name == "" {
		return convert.Auto
	}
	s, _ := convert.ParseSignal(strings.TrimSpace(name))
	return s
}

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

// The reasons for setting aside less than a payload. The others are convert's.
const (
	ReasonItemTooLarge     convert.Reason = "item_too_large"
	ReasonTopicInvalid     convert.Reason = "topic_invalid"
	ReasonTopicReserved    convert.Reason = "topic_reserved"
	ReasonTooManyTopics    convert.Reason = "too_many_topics"
	ReasonTopicUnavailable convert.Reason = "topic_unavailable"
)

// Reasons lists every reason for a Rejection.
var Reasons = []convert.Reason{
	convert.ReasonMalformed, convert.ReasonNotOTLP, convert.ReasonUnknownSignal, convert.ReasonWrongSignal,
	convert.ReasonPayloadTooLarge, convert.ReasonTooDeep, convert.ReasonOutputTooLarge, convert.ReasonTooManyItems, convert.ReasonPanic,
	ReasonItemTooLarge, ReasonTopicInvalid, ReasonTopicReserved, ReasonTooManyTopics, ReasonTopicUnavailable,
}

// A Rejection is a payload or item that could not become records.
type Rejection struct {
	Reason convert.Reason
	// Text is a sentence for the operator.
	Text string
	// Item is the name of an item that is too large. It is the payload's text,
	// and so is not in Text, which is logged.
	Item string
	// Dropped says that the policy discarded it.
	Dropped bool
}

// A Result is what one try at a message came to.
type Result struct {
	ID      string
	Outcome Outcome
	// Err is why the outcome is Failed.
	Err error
	// Signal and Topic are those of the first item, where there is one.
	Signal convert.Signal
	Topic  string
	// Records counts the acknowledged records of every try so far.
	Records int
	// Rejection is the first of any try, or nil.
	Rejection *Rejection
	// Waited is the time from Add to the result.
	Waited time.Duration
	Tally

	job *job
}

// Remaining returns the parts of a failed message that are not acknowledged. It
// returns Everything while any is outstanding, so close the Writer first.
func (r *Result) Remaining() []convert.Extent {
	r.job.mu.Lock()
	defer r.job.mu.Unlock()
	if r.job.outstanding != 0 {
		return extents{convert.Everything}
	}
	return slices.Clone(r.job.missing).sorted()
}

// A Tally counts what has happened to a message since its last Result, so that
// tallies can be summed.
type Tally struct {
	// Written is indexed by convert.Signal.
	Written [len(convert.Signals) + 1]struct{ Records, Bytes int }
	// DeadLetters and Dropped count payloads and items by reason.
	DeadLetters, Dropped map[convert.Reason]int
	// Repairs counts strings in which invalid UTF-8 was replaced.
	Repairs int
	// Uncertain counts failed records that may have been written all the same.
	Uncertain int
}

// Progress reports whether Kafka acknowledged anything.
func (t *Tally) Progress() bool {
	return t.Written != Tally{}.Written || len(t.DeadLetters) > 0
}

// Add adds another tally to this one.
func (t *Tally) Add(other *Tally) {
	for s, w := range other.Written {
		t.Written[s].Records += w.Records
		t.Written[s].Bytes += w.Bytes
	}
	for reason, n := range other.DeadLetters {
		count(&t.DeadLetters, reason, n)
	}
	for reason, n := range other.Dropped {
		count(&t.Dropped, reason, n)
	}
	t.Repairs += other.Repairs
	t.Uncertain += other.Uncertain
}

func count(counts *map[convert.Reason]int, reason convert.Reason, n int) {
	if *counts == nil {
		*counts = map[convert.Reason]int{}
	}
	(*counts)[reason] += n
}
