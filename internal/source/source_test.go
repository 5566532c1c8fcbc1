package source_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/otelsink/otelsink/internal/source"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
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

// until waits for a condition. The test's own timeout ends the wait.
func until(condition func() bool) {
	for !condition() {
		time.Sleep(time.Millisecond)
	}
}

var hello = []byte("hello")

func TestHeadersPassWithoutCredentials(t *testing.T) {
	overBoth(t, source.Config{}, func(t *testing.T, s *sinktest.Source, send sender) {
		const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
		numaflow := s.Dial()
		send.start(t.Context(), hello, "X-Tenant", "a", "Twice", "1", "Twice", "2", "Traceparent", traceparent, "X-B3-Sampled", "1",
			"Otel-Signal", "logs", "Otel-Input", "zipkin", "X-Numaflow-Event-Time", "1700000000123",
			"Authorization", "s", "Proxy-Authorization", "s", "Cookie", "s", "X-Api-Key", "s", "X-Auth-Token", "s")
		m := readOne(t, numaflow)
		if host := m.Headers["host"]; host != s.GRPCAddr && host != s.HTTPAddr {
			t.Errorf("the host is %q", host)
		}
		delete(m.Headers, "host")
		delete(m.Headers, "user-agent")
		want := map[string]string{"x-tenant": "a", "twice": "1,2", "traceparent": traceparent, "x-b3-sampled": "1", "otel-signal": "traces",
			"otel-input": "otlp", "content-type": "application/x-protobuf", "x-numaflow-event-time": "1700000000123"}
		if !maps.Equal(m.Headers, want) || m.EventTime.UnixMilli() != 1700000000123 {
			t.Errorf("got %v at %v", m.Headers, m.EventTime)
		}
	})
}

func TestOnlyItsOwnAcknowledgementAnswersARequest(t *testing.T) {
	overBoth(t, source.Config{Replica: 3}, func(t *testing.T, s *sinktest.Source, send sender) {
		restarted := sinktest.StartSource(t, source.Config{Replica: 3})
		elsewhere, numaflow := restarted.Dial(), s.Dial()
		httpSender(t, restarted.HTTPAddr).start(t.Context(), hello)
		foreign := readOne(t, elsewhere)
		firstAnswer := send.start(t.Context(), hello)
		first := readOne(t, numaflow)
		secondAnswer := send.start(t.Context(), hello)
		second := readOne(t, numaflow)
		if first.ID == second.ID || first.ID == foreign.ID || first.Offset.GetPartitionId() != 3 {
			t.Errorf("the messages are %s, %s and %s", first.ID, second.ID, foreign.ID)
		}
		succeed(t, numaflow.Ack(t.Context(), foreign, second, second))
		(<-secondAnswer).is(t, "success", "")
		succeed(t, numaflow.Nack(t.Context(), first))
		(<-firstAnswer).is(t, "retry", "could not deliver")
	})
}

func TestFullQueue(t *testing.T) {
	// This much memory has room for three requests of the largest size, with their overhead.
	overBoth(t, source.Config{MemoryLimit: 16 << 20}, func(t *testing.T, s *sinktest.Source, send sender) {
		numaflow, body := s.Dial(), noise(1, 1<<20)
		answers := []<-chan verdict{send.start(t.Context(), body), send.start(t.Context(), body), send.start(t.Context(), body)}
		until(func() bool { return s.Pending() == 3 })
		if pending, err := numaflow.Pending(t.Context()); pending != 3 {
			t.Errorf("%d are pending: %v", pending, err)
		}
		send(t.Context(), body).is(t, "retry", "too many")
		for range answers {
			succeed(t, numaflow.Ack(t.Context(), readOne(t, numaflow)))
		}
		for _, answer := range answers {
			(<-answer).is(t, "success", "")
		}
		if held := s.QueuedBytes(); held != 0 {
			t.Errorf("%d bytes are still held", held)
		}
	})
}

func nothingToRead(t *testing.T, numaflow *numaflowtest.Source) {
	t.Helper()
	if batch, err := numaflow.Read(t.Context(), 10, 0); len(batch) > 0 || err != nil {
		t.Fatalf("read %d messages: %v", len(batch), err)
	}
}

func TestTimeout(t *testing.T) {
	overBoth(t, source.Config{Timeout: 20 * time.Millisecond}, func(t *testing.T, s *sinktest.Source, send sender) {
		numaflow := s.Dial()
		send(t.Context(), hello).is(t, "retry", "OTLP_TIMEOUT")
		nothingToRead(t, numaflow)
	})
}

func TestAbandonedRequestIsNotHandedOver(t *testing.T) {
	overBoth(t, source.Config{Timeout: time.Hour}, func(t *testing.T, s *sinktest.Source, send sender) {
		numaflow := s.Dial()
		ctx, giveUp := context.WithCancel(t.Context())
		send.start(ctx, noise(1, 100<<10))
		until(func() bool { return s.Pending() == 1 })
		giveUp()
		until(func() bool { return s.QueuedBytes() == 0 })
		nothingToRead(t, numaflow)
	})
}

// readAndWaiting leaves one request with Numaflow and another in the queue.
func readAndWaiting(t *testing.T, s *sinktest.Source, numaflow *numaflowtest.Source, send sender) (m numaflowtest.Message, read, waiting <-chan verdict) {
	read = send.start(t.Context(), hello)
	m = readOne(t, numaflow)
	waiting = send.start(t.Context(), hello)
	until(func() bool { return s.Pending() == 1 })
	return m, read, waiting
}

func TestNumaflowAbsentThenGoneThenBack(t *testing.T) {
	overBoth(t, source.Config{Timeout: time.Hour}, func(t *testing.T, s *sinktest.Source, send sender) {
		send(t.Context(), noise(1, 4<<20)).is(t, "retry", "not reading")
		numaflow := s.Dial()
		_, read, waiting := readAndWaiting(t, s, numaflow, send)
		succeed(t, numaflow.Close())
		(<-read).is(t, "retry", "not reading")
		(<-waiting).is(t, "retry", "not reading")
		send(t.Context(), hello).is(t, "retry", "not reading")

		numaflow = s.Dial()
		answer := send.start(t.Context(), hello)
		succeed(t, numaflow.Ack(t.Context(), readOne(t, numaflow)))
		(<-answer).is(t, "success", "")
	})
}

func TestShutdownLetsNumaflowSettleWhatItHasRead(t *testing.T) {
	overBoth(t, source.Config{Timeout: time.Hour}, func(t *testing.T, s *sinktest.Source, send sender) {
		numaflow := s.Dial()
		neverSettled := send.start(t.Context(), hello)
		readOne(t, numaflow)
		m, read, waiting := readAndWaiting(t, s, numaflow, send)
		s.Stop()
		(<-waiting).is(t, "retry", "shutting down")
		send(t.Context(), hello).is(t, "retry", "shutting down")
		succeed(t, numaflow.Ack(t.Context(), m))
		(<-read).is(t, "success", "")
		succeed(t, numaflow.Close())
		(<-neverSettled).is(t, "retry", "shutting down")
		<-s.Stopped
	})
}

func TestRequestLimit(t *testing.T) {
	const limit = 100 << 10
	overBoth(t, source.Config{MaxRequestBytes: limit}, func(t *testing.T, s *sinktest.Source, send sender) {
		s.ForwardTo(acceptAll)
		send(t.Context(), noise(1, limit+1)).is(t, "too large", "OTLP_MAX_REQUEST_BYTES")
		send(t.Context(), noise(1, 8<<20)).is(t, "too large", "OTLP_MAX_REQUEST_BYTES")
		send(t.Context(), noise(1, limit)).is(t, "success", "")
	})
}

func acceptAll(_ context.Context, batch []numaflowtest.Message) ([]numaflowtest.Result, error) {
	return make([]numaflowtest.Result, len(batch)), nil
}

// A buffer that was freed too early, or twice, would show as another sender's bytes.
func TestBodiesStayWholeWhileSendersGiveUp(t *testing.T) {
	overBoth(t, source.Config{}, func(t *testing.T, s *sinktest.Source, send sender) {
		digest := func(body []byte) string { return fmt.Sprintf("%x", sha256.Sum256(body)) }
		s.ForwardTo(func(ctx context.Context, batch []numaflowtest.Message) ([]numaflowtest.Result, error) {
			for _, m := range batch {
				if digest(m.Value) != m.Headers["digest"] {
					t.Errorf("a body of %d bytes has changed", len(m.Value))
				}
			}
			return acceptAll(ctx, batch)
		})
		var sending sync.WaitGroup
		for seed := range byte(8) {
			sending.Go(func() {
				for i := range 20 {
					body := noise(seed, i*9000)
					impatient, cancel := context.WithTimeout(t.Context(), time.Duration(i)*200*time.Microsecond)
					send(impatient, body, "digest", digest(body))
					cancel()
					if answer := send(t.Context(), body, "digest", digest(body)); answer.kind != "success" {
						t.Errorf("the answer is %v", answer)
					}
				}
			})
		}
		sending.Wait()
		until(func() bool { return s.QueuedBytes() == 0 })
	})
}
