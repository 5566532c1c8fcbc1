package delivery

import (
	"bytes"
	"fmt"

	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/producer"
)

// rejected is part of a message, or all of it, that cannot become records.
type rejected struct {
	Rejection
	routeKey         // as far as it is known
	covers   extents // sorted
	value    []byte  // a payload of its own, which the letter takes over
	returned bool    // it is the whole message, and goes back to the caller
}

func (s *sending) rejectPayload(invalid *convert.Error) {
	r := rejected{
		Rejection: Rejection{Reason: invalid.Reason, Text: invalid.Error()},
		routeKey:  routeKey{s.message.Topic, invalid.Signal},
		covers:    append(extents(nil), s.todo...),
	}
	s.job.describe(invalid.Signal, "")
	untouched := len(s.todo) == 1 && s.todo[0] == convert.Everything
	r.returned = untouched && s.writer.cfg.OnInvalid == Fallback || s.message.Replay && s.records == 0
	if !r.returned && s.writer.cfg.OnInvalid != Drop {
		if !s.reserve() {
			return
		}
		if r.value = s.message.Value; !s.message.Given {
			r.value = bytes.Clone(r.value)
		}
	}
	s.reject(r)
}

// reject applies the policy, and reports whether the batch goes on.
func (s *sending) reject(r rejected) bool {
	j := s.job
	drop := !r.returned && s.writer.cfg.OnInvalid == Drop
	j.mu.Lock()
	if j.rejection == nil {
		j.rejection = new(r.Rejection)
		j.rejection.Dropped = drop
	}
	if r.returned {
		s.try.result.Outcome = Returned
	} else if drop {
		count(&j.tally.Dropped, r.Reason, 1)
	}
	j.mu.Unlock()

	if !r.returned && !drop {
		s.letters, s.letterBytes = s.letters+1, s.letterBytes+len(r.value)
		if err := s.deadLetter(r); err != nil {
			for _, e := range r.covers {
				j.fail(e, fmt.Errorf("the dead letter cannot be written: %w", err))
			}
		}
	}
	s.todo.discardBefore(r.covers[len(r.covers)-1].To)
	return s.err == nil
}

// A letterKey names one way of cutting one letter. A retry that cuts it the
// same way goes on after the parts that were acknowledged.
type letterKey struct {
	id       string
	from     uint64
	partSize int
}

// A letter is a dead letter on its way. Its parts are acknowledged in order.
type letter struct {
	key    letterKey
	job    *job
	route  *route
	chunk  *chunk
	reason convert.Reason
	covers extents
	left   int // parts
	err    error
}

// smallestPart keeps a tiny topic limit from cutting a letter into millions of records.
const smallestPart = 64

func (s *sending) deadLetter(r rejected) error {
	if !s.reserve() {
		return s.err
	}
	to := s.route(routeKey{topic: s.writer.cfg.DeadLetterTopic}, false)
	if to.err != nil {
		return to.err
	}
	content := s.describeLetter(r)
	const manyParts = 1 << 30
	sample := producer.Record{}
	sample.Key, sample.Headers = []byte(content.MessageID), content.Headers(manyParts, manyParts)
	partSize := sample.Room(to.kafka.Target())
	if partSize < smallestPart {
		if partSize = min(smallestPart, sample.Room(to.kafka.Limit())); partSize < smallestPart {
			return fmt.Errorf("topic %q: its limit of %d bytes leaves no room beside the key and headers (fix: raise its max.message.bytes)",
				to.topic, to.kafka.Limit())
		}
	}
	parts := max((len(r.value)+partSize-1)/partSize, 1)

	l := &letter{key: letterKey{content.ID, r.covers[0].From, partSize}, job: s.job, route: to, chunk: s.chunk, reason: r.Reason, covers: r.covers}
	s.job.mu.Lock()
	first := s.job.letters[l.key]
	s.job.mu.Unlock()
	var records []*producer.Record
	for i := first; i < parts; i++ {
		record := &producer.Record{Ack: l}
		record.Key, record.Headers = sample.Key, content.Headers(i+1, parts)
		record.Value = r.value[i*partSize : min((i+1)*partSize, len(r.value))]
		records = append(records, record)
	}
	l.left = len(records)
	s.chunk.claim(r.value)
	s.chunk.extra += int64(len(records) * sample.Size())
	s.records++
	if parts == 1 {
		to.kafka.Produce(records[0])
	} else {
		to.kafka.ProduceInOrder(records)
	}
	return nil
}

// Acknowledge implements producer.Acknowledger.
func (l *letter) Acknowledge(err error) {
	l.route.note(err)
	j := l.job
	j.mu.Lock()
	defer j.mu.Unlock()
	if l.left--; l.err == nil {
		l.err = err
	}
	if l.left > 0 {
		if l.err == nil {
			if j.letters == nil {
				j.letters = map[letterKey]int{}
			}
			j.letters[l.key]++
		}
		return
	}
	if l.err == nil {
		delete(j.letters, l.key)
		count(&j.tally.DeadLetters, l.reason, 1)
	} else {
		for _, e := range l.covers {
			j.failLocked(e, fmt.Errorf("the dead letter cannot be written: %w", l.err))
		}
	}
	l.chunk.release(-1)
	j.outstanding--
	j.settle()
}
