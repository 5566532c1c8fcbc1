package integration

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

const (
	format     = convert.FormatProtobuf
	perPayload = 50
	perBatch   = 60 * perPayload
	// buffered is a fraction of a batch, which so takes several produce requests.
	buffered = 256 << 10
)

var signals = []convert.Signal{convert.Traces, convert.Metrics, convert.Logs}

type broker struct {
	addr          string
	kill, restart func()
}

type scene struct {
	*sinktest.Rig
	t      *testing.T
	broker broker
}

func newScene(t *testing.T) *scene {
	b := newBroker(t)
	t.Setenv("SINKTEST_BROKERS", b.addr)
	return &scene{sinktest.New(t), t, b}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// outage kills the broker. It comes back at end, or else when the test is over.
func (s *scene) outage() (end func()) {
	s.broker.kill()
	end = sync.OnceFunc(s.broker.restart)
	s.t.Cleanup(end)
	return end
}

// dial starts a sink whose timeout is shorter than any outage.
func (s *scene) dial() *sinktest.Stream {
	cfg := s.Config(format)
	cfg.Set("TIMEOUT", 500*time.Millisecond)
	cfg.Set("MAX_BUFFERED_BYTES", buffered)
	return s.Start(cfg).Dial()
}

// write resends what fails, as Numaflow does, until all of it is taken.
func (s *scene) write(stream *sinktest.Stream, messages []numaflowtest.Message) {
	s.t.Helper()
	_, err := stream.Write(s.Ctx, messages)
	must(s.t, err)
}

// until polls, for changes in the broker of which it gives no notice.
func (s *scene) until(what string, done func() bool) {
	s.t.Helper()
	for !done() {
		select {
		case <-time.After(time.Millisecond):
		case <-s.Ctx.Done():
			s.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// batch returns the items numbered from n*perBatch on, of all three signals.
func batch(n int) []numaflowtest.Message {
	payloads := make([][]byte, perBatch/perPayload)
	for i := range payloads {
		payloads[i] = otlptest.Numbered(signals[i%len(signals)], n*perBatch+i*perPayload, perPayload)
	}
	return sinktest.Messages(payloads...)
}

// expect requires the topics to hold batches first to last and nothing else:
// each item once, or up to twice in the batches that were redelivered.
func (s *scene) expect(first, last int, redelivered ...int) {
	s.t.Helper()
	copies := map[int]int{}
	for _, signal := range signals {
		for _, record := range s.Read(s.Topic(signal)) {
			number, err := otlptest.Number(signal, format, record.Value)
			must(s.t, err)
			copies[number]++
		}
	}
	var lost, doubled int
	for number := first * perBatch; number < (last+1)*perBatch; number++ {
		most := 1
		if slices.Contains(redelivered, number/perBatch) {
			most = 2
		}
		if copies[number] == 0 {
			lost++
		} else if copies[number] > most {
			doubled++
		}
		delete(copies, number)
	}
	if dead := len(s.Read(s.DeadLetterTopic())); lost+doubled+len(copies)+dead > 0 {
		s.t.Errorf("of %d items: %d lost, %d doubled, %d unexpected, %d dead letters", (last+1-first)*perBatch, lost, doubled, len(copies), dead)
	}
}

func (s *scene) topics() (names []string) {
	for _, signal := range signals {
		names = append(names, s.Topic(signal))
	}
	return names
}

// awaitMidBatch returns once the topics hold two batches and part of another.
func (s *scene) awaitMidBatch() {
	s.t.Helper()
	s.until("a batch is partly written", func() bool {
		ends, err := s.Admin.ListEndOffsets(s.Ctx, s.topics()...)
		must(s.t, err)
		var total int64
		ends.Each(func(end kadm.ListedOffset) { total += end.Offset })
		return total > 2*perBatch && total%perBatch != 0
	})
}
