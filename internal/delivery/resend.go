package delivery

import (
	"errors"
	"slices"
	"time"

	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/producer"
)

// An answer is the outcome of a record, for a sender that waits for it.
type answer struct {
	given chan struct{}
	err   error
}

// Acknowledge implements producer.Acknowledger.
func (a *answer) Acknowledge(err error) {
	a.err = err
	close(a.given)
}

// resend offers the broker a record that it refused for its size in an earlier
// try, since the limit may have been raised and cannot always be read. It
// reports whether the refusal stands. If not, the record is dealt with like any
// other. The record has its key and headers but no value.
func (s *sending) resend(it *convert.Item, e convert.Extent, r *route, record *producer.Record) (refused bool) {
	j := s.job
	if late := j.refusedLate.Load(); late != nil && *late == e {
		j.refusedLate.Store(nil)
		return true
	}
	a := &answer{given: make(chan struct{})}
	sent := &entry{chunk: s.chunk, job: j, extent: e, route: r}
	sent.Key, sent.Headers = append([]byte(nil), record.Key...), record.Headers
	sent.Value = it.Part(e).AppendRecord(slices.Clone(r.prefix))
	sent.Ack, sent.ByTrace, sent.Timestamp = a, r.signal == convert.Traces, time.Now()
	s.chunk.claim(sent.Value)
	r.kafka.ProduceInOrder([]*producer.Record{&sent.Record})

	if s.await(a.given) && errors.Is(a.err, producer.ErrTooLarge) {
		s.chunk.release(-1)
		return true
	}
	s.records++
	s.todo.discardBefore(e.To)
	go func() {
		<-a.given
		if errors.Is(a.err, producer.ErrTooLarge) {
			j.refusedLate.Store(&e)
		}
		sent.Acknowledge(a.err)
	}()
	return false
}
