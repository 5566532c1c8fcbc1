package sinker_test

import (
	"bytes"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for a state that has no event of its own.
func eventually(t *testing.T, rig *sinktest.Rig, what string, holds func() bool) {
	t.Helper()
	for !holds() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-rig.Ctx.Done():
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// settle resends what fails, as Numaflow does, and requires Success in the end.
func settle(t *testing.T, rig *sinktest.Rig, stream *sinktest.Stream, batch []numaflowtest.Message) {
	t.Helper()
	results, err := stream.Write(rig.Ctx, batch)
	must(t, err)
	for _, r := range results {
		if r.Status != sinkpb.Status_SUCCESS {
			t.Fatalf("message %s: %s %q", r.ID, r.Status, r.Err)
		}
	}
}

// numbers reads the item numbers in a signal's topic.
func numbers(t *testing.T, rig *sinktest.Rig, signal convert.Signal, format convert.Format) (found []int) {
	t.Helper()
	for _, rec := range rig.Read(rig.Topic(signal)) {
		n, err := otlptest.Number(signal, format, rec.Value)
		must(t, err)
		found = append(found, n)
	}
	return found
}

// eachOnce requires found to be the numbers below n, in any order.
func eachOnce(t *testing.T, found []int, n int) {
	t.Helper()
	seen := map[int]bool{}
	for _, number := range found {
		if seen[number] || number >= n {
			t.Fatalf("number %d is doubled or unexpected, among %d for %d", number, len(found), n)
		}
		seen[number] = true
	}
	if len(seen) != n {
		t.Fatalf("%d of %d arrived", len(seen), n)
	}
}

func wantLetters(t *testing.T, rig *sinktest.Rig, want int) {
	t.Helper()
	if got := len(rig.Read(rig.DeadLetterTopic())); got != want {
		t.Fatalf("%d dead-letter records, want %d", got, want)
	}
}

func limitOf(bytes int) map[string]*string {
	return map[string]*string{"max.message.bytes": new(strconv.Itoa(bytes))}
}

func setLimit(t *testing.T, rig *sinktest.Rig, topic string, bytes int) {
	t.Helper()
	change := []kadm.AlterConfig{{Name: "max.message.bytes", Value: new(strconv.Itoa(bytes))}}
	results, err := rig.Admin.AlterTopicConfigs(rig.Ctx, change, topic)
	must(t, err)
	must(t, results[0].Err)
}

func hideLimits(rig *sinktest.Rig) {
	rig.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
}

func denial(topic string) kfake.Fault {
	return sinktest.Refusal(topic, kerr.TopicAuthorizationFailed, -1)
}

// denyAfter lets some writes to a topic through and refuses the rest.
func denyAfter(rig *sinktest.Rig, topic string, writes int) *kfake.FaultHandle {
	fault, seen := denial(topic), map[kmsg.Request]bool{}
	fault.When = func(req kmsg.Request) bool {
		if len(seen) < writes {
			seen[req] = true
		}
		return !seen[req]
	}
	return rig.Cluster.Fault(fault)
}

// uncompressed has the broker measure the same bytes as the sink.
func uncompressed(rig *sinktest.Rig, format convert.Format) sinktest.Config {
	cfg := rig.Config(format)
	cfg.Set("COMPRESSION", "none")
	return cfg
}

type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func recordLog(cfg *sinktest.Config) *logBook {
	book := new(logBook)
	cfg.Logger = slog.New(slog.NewTextHandler(book, nil))
	return book
}

func (b *logBook) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBook) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}
