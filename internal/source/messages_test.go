package source_test

import (
	"bytes"
	"testing"

	"github.com/otelsink/otelsink/internal/source"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestLargeRequestIsCut(t *testing.T) {
	const limit, spans = 2048, 2000
	s := sinktest.StartSource(t, source.Config{MaxMessageBytes: limit})
	numaflow := s.Dial()
	body := otlptest.Gzip(otlptest.Numbered(convert.Traces, 0, spans))
	answer := httpSender(t, s.HTTPAddr).start(t.Context(), body, "Content-Encoding", "gzip")
	for got := 0; got < spans; {
		m := readOne(t, numaflow)
		size := len(m.Value)
		for name, value := range m.Headers {
			size += len(name) + len(value)
		}
		if size > limit || m.Headers["content-encoding"] != "" || len(answer) > 0 {
			t.Fatalf("a message has %d bytes and %v, and there are %d answers", size, m.Headers, len(answer))
		}
		records, err := otlptest.Oracle(convert.Traces, m.Value, convert.Options{})
		succeed(t, err)
		got += len(records)
		succeed(t, numaflow.Ack(t.Context(), m))
	}
	(<-answer).is(t, "success", "")
}

func TestUncuttableRequestIsRefusedWhole(t *testing.T) {
	overBoth(t, source.Config{MaxMessageBytes: 2048, MaxRequestBytes: 1 << 20}, func(t *testing.T, s *sinktest.Source, send sender) {
		numaflow := s.Dial()
		first := send.start(t.Context(), nil)
		succeed(t, numaflow.Ack(t.Context(), readOne(t, numaflow)))
		(<-first).is(t, "success", "")

		lastIsLarge := otlptest.Protobuf(otlptest.NumberedRequest(convert.Traces, 0, 1000, 1000, 1000, 4000))
		send(t.Context(), lastIsLarge).is(t, "too large", "one item or line is too large")
		send(t.Context(), bytes.Repeat([]byte{0xff}, 4000)).is(t, "too large", "not well-formed")
		send(t.Context(), otlptest.GzipBomb(8)).is(t, "too large", "after decompression")
		if s.Pending() != 0 {
			t.Fatalf("%d messages were handed over", s.Pending())
		}
	})
}
