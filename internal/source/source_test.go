package source_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/otelsink/otelsink/internal/source"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

// overBoth runs a test for each protocol, each time with a new source.
func overBoth(t *testing.T, cfg source.Config, test func(t *testing.T, s *sinktest.Source, send sender)) {
	for protocol, connect := range senders {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			s := sinktest.StartSource(t, cfg)
			test(t, s, connect(t, s))
		})
	}
}

func noise(seed byte, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b)
	return b
}

func TestBodyPassesUntouched(t *testing.T) {
	overBoth(t, source.Config{}, func(t *testing.T, s *sinktest.Source, send sender) {
		numaflow := s.Dial()
		for _, size := range []int{0, 1, 127, 1024, 1025, 16 << 10, 32 << 10, 32<<10 + 1, 5 << 20} {
			body := noise(1, size)
			answer := send.start(t.Context(), body)
			m := readOne(t, numaflow)
			if !bytes.Equal(m.Value, body) || m.Headers["otel-signal"] != "traces" {
				t.Fatalf("%d bytes became %d, with %v", size, len(m.Value), m.Headers)
			}
			succeed(t, numaflow.Ack(t.Context(), m))
			(<-answer).is(t, "success", "")
		}
	})
}
