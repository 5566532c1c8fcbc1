package delivery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/pkg/convert"
)

// A sending is one try's pass over its payload.
type sending struct {
	*Batch
	message *Message
	try     *try
	job     *job

	todo                 extents // what is neither handed to Kafka nor left for the next try
	records              int     // handed to Kafka, counting each dead letter as one
	items                int     // in the payload
	divided              int64   // bytes of the records that metrics were divided into
	refused              map[convert.Extent]bool
	lastRoute            *route
	resource             int // that lastRoute is for
	aside                aside
	letters, letterBytes int
	headers              []kgo.RecordHeader
	now                  time.Time
}

// payload works through s.todo. It leaves some only if the batch has expired.
func (s *sending) payload() {
	defer func() {
		if r := recover(); r != nil {
			s.undoAside()
			s.rejectPayload(convert.PanicError(r))
		}
	}()
	p, err := s.writer.converter.ParseInTurn(s.message.Value, s.message.signalHint(), s.awaitTurn)
	if invalid, ok := errors.AsType[*convert.Error](err); ok {
		if invalid.Reason != convert.ReasonInterrupted {
			s.rejectPayload(invalid)
		}
		return
	}
	s.items, s.now, s.headers = p.Len(), s.try.started, s.writer.recordHeaders(s.message)
	if invalid := s.checkHeaders(); invalid != nil {
		p.Release()
		s.rejectPayload(invalid)
		return
	}
	s.refused = s.job.parsed(p.Repairs())
	for it := range p.Items() {
		for {
			e, ok := s.todo.first(it.Extent())
			if !ok {
				break
			}
			if !s.item(it, e) {
				s.undoAside()
				p.Release()
				return
			}
		}
	}
	s.flushAside()
	s.todo = nil
	p.Release()
}

// awaitTurn waits until there is memory for a large payload: a turn, and room in
// the buffer, where the turn before may have left a record as large as a payload.
func (s *sending) awaitTurn() bool {
	if s.message.Turn == nil {
		return true
	}
	s.sealChunk()
	for !s.expired() {
		ctx, cancel := context.WithDeadline(s.ctx, s.deadline())
		taken := s.message.Turn.Take(ctx)
		cancel()
		if taken {
			return s.reserve()
		}
	}
	return false
}

// checkHeaders applies the limit on output to the headers, which a sender can
// make large and every record repeats.
func (s *sending) checkHeaders() *convert.Error {
	var size int64
	for _, h := range s.headers {
		size += int64(len(h.Key) + len(h.Value))
	}
	if limit := s.writer.converter.Options().MaxOutputBytes; size*int64(s.items) > limit {
		return &convert.Error{Reason: convert.ReasonOutputTooLarge, Cause: fmt.Sprintf(
			"%d bytes of headers on each of %d records come to over %d bytes, the limit (MAX_OUTPUT_BYTES)", size, s.items, limit)}
	}
	return nil
}

// parsed tallies a payload's repairs, once, and returns what the broker has refused of it.
func (j *job) parsed(repairs int) map[convert.Extent]bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.repaired {
		j.repaired, j.tally.Repairs = true, repairs
	}
	return maps.Clone(j.refused)
}

// item deals with the part e of an item, and reports whether the batch goes on.
func (s *sending) item(it *convert.Item, e convert.Extent) bool {
	if it.Resource() != s.resource {
		if !s.endAside() {
			return false
		}
		s.lastRoute, s.resource = s.routeOf(it), it.Resource()
	}
	if s.lastRoute.rejection != nil {
		return s.setAside(it, e, *s.lastRoute.rejection, s.lastRoute.routeKey)
	}
	return s.record(it, e, s.lastRoute, true)
}

// largeSource is the size above which an item is measured before it is encoded,
// as its JSON could be hundreds of MiB and of no use.
const largeSource = 256 << 10

// record writes the part e of an item as one record if it can, as several if it
// may divide it, and otherwise sets it aside.
func (s *sending) record(it *convert.Item, e convert.Extent, r *route, divide bool) bool {
	if r.err != nil {
		s.job.fail(e, r.err)
		s.todo.discardBefore(e.To)
		return s.err == nil
	}
	before := s.chunk
	if !s.reserve() {
		return false
	}
	c := s.chunk
	if c != before {
		s.now = time.Now() // there may have been a wait
	}
	part := it.Part(e)
	b := part.AppendKey(c.spare())
	keyLength, valueBytes := len(b), 0
	large := part.SourceSize() > largeSource
	if large {
		valueBytes = len(r.prefix) + part.Size()
	} else {
		b = part.AppendRecord(append(b, r.prefix...))
		valueBytes = len(b) - keyLength
	}

	next := &c.entries[:len(c.entries)+1][len(c.entries)]
	next.Key, next.Headers = b[:keyLength], s.headers
	if size := next.SizeWith(valueBytes); size > r.kafka.Target() || s.refused != nil && s.refused[e] {
		record := next.Record
		*next = entry{}
		if handled, goOn := s.oversize(it, e, r, &record, valueBytes, divide); handled {
			return goOn
		}
		next.Record = record
	}
	if large {
		b = it.Part(e).AppendRecord(append(slices.Grow(b, valueBytes), r.prefix...))
	}
	if next.Key, next.Value = b[:keyLength], b[keyLength:]; keyLength == 0 {
		next.Key = nil
	}
	c.claim(b)
	c.entries = c.entries[:len(c.entries)+1]
	next.Ack, next.ByTrace, next.Timestamp = next, r.signal == convert.Traces, s.now
	next.chunk, next.job, next.extent, next.route = c, s.job, e, r
	s.records++
	s.lastSize = len(b)
	s.todo.discardBefore(e.To)
	r.kafka.Produce(&next.Record)
	return true
}
