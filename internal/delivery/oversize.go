package delivery

import (
	"fmt"

	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/producer"
)

// oversize deals with a record that is over its topic's target, by dividing it
// or setting it aside. It leaves one that may still fit to be sent alone. The
// record has its key and headers but no value.
func (s *sending) oversize(it *convert.Item, e convert.Extent, r *route, record *producer.Record, valueBytes int, divide bool) (handled, goOn bool) {
	parts := s.divide(it, e, record.Room(r.kafka.Target())-len(r.prefix), divide)
	// The target says nothing of a record that the broker refused: cut it in
	// half, or as near to that as what each part repeats allows.
	for n, cut := valueBytes-len(r.prefix), 2; s.refused[e] && len(parts) < 2 && cut <= n; cut *= 2 {
		parts = s.divide(it, e, n-n/cut, true)
	}
	size := record.SizeWith(valueBytes)
	switch {
	case len(parts) > 1:
		for _, part := range parts {
			if !s.record(it, part, r, false) {
				return true, false
			}
		}
		return true, true
	case size <= r.kafka.Limit() && !s.refused[e]:
		return false, true
	case !r.rechecked:
		s.recheck(r)
		return true, s.record(it, e, r, true)
	case size <= r.kafka.Limit():
		if refused := s.resend(it, e, r, record); !refused {
			return true, s.err == nil
		}
	}
	return true, s.rejectOversize(it.Part(e), r, size, e == it.Extent())
}

// divide cuts a metric into parts of at most room bytes. Each part repeats the
// resource, so dividing stays within the limit on a payload's output as well.
func (s *sending) divide(it *convert.Item, e convert.Extent, room int, allowed bool) []convert.Extent {
	if !allowed {
		return nil
	}
	parts, total := it.Divide(e, room)
	if s.divided+total > s.writer.converter.Options().MaxOutputBytes {
		return nil
	}
	s.divided += total
	return parts
}

var itemNames = map[convert.Signal]string{convert.Traces: "a span", convert.Metrics: "a metric", convert.Logs: "a log"}

func (s *sending) rejectOversize(it *convert.Item, r *route, size int, whole bool) bool {
	if s.aside.items > 0 && s.tooManyLetters() {
		return s.setAside(it, it.Extent(), Rejection{Text: "an item is too large"}, r.routeKey) // it joins that letter
	}
	service := "no named service"
	if name := it.ResourceAttribute("service.name"); name != "" {
		service = fmt.Sprintf("service %.100q", name)
	}
	verdict := fmt.Sprintf("over the limit of %d bytes for topic %q (max.message.bytes)", r.kafka.Limit(), r.topic)
	if size <= r.kafka.Limit() {
		verdict = fmt.Sprintf("which the broker refused as over the limit for topic %q (max.message.bytes)", r.topic)
	} else if r.kafka.Limit() == s.writer.cfg.Kafka.MaxRecordBytes {
		verdict = fmt.Sprintf("over the %d bytes that the sink can hold (MAX_PAYLOAD_BYTES, which follows the container's memory)", r.kafka.Limit())
	}
	text := fmt.Sprintf("%s of %s makes a record of %d bytes, %s", itemNames[r.signal], service, size, verdict)
	why := Rejection{Reason: ReasonItemTooLarge, Text: text, Item: fmt.Sprintf("%.100s", it.Name())}
	if s.tooManyLetters() {
		return s.setAside(it, it.Extent(), why, r.routeKey)
	}
	return s.reject(rejected{
		Rejection: why,
		routeKey:  r.routeKey,
		covers:    extents{it.Extent()},
		value:     it.AppendOTLP(nil),
		returned:  s.message.Replay && s.items == 1 && whole,
	})
}
