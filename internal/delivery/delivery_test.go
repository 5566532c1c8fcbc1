package delivery_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
)

// largestRecord is the limit on a record in these tests.
const largestRecord = 4096

// start returns a Writer to a broker of its own. When the test ends, the Writer
// must hold no memory.
func start(t *testing.T, cfg delivery.Config) (*delivery.Writer, *kfake.Cluster) {
	t.Helper()
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	t.Cleanup(cluster.Close)
	cfg.Kafka = kafka.Config{Brokers: cluster.ListenAddrs(), MaxRecordBytes: largestRecord}
	w, err := delivery.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		w.Close(context.Background())
		// A record's memory comes back just after its result is known.
		for deadline := time.Now().Add(30 * time.Second); w.BufferedBytes() != 0; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%d bytes are still buffered", w.BufferedBytes())
			}
		}
	})
	return w, cluster
}

// logs returns a payload with a log for each body.
func logs(bodies ...string) []byte {
	var items []string
	for _, body := range bodies {
		items = append(items, fmt.Sprintf(`{"body":{"stringValue":%q}}`, body))
	}
	return fmt.Appendf(nil, `{"resourceLogs":[{"scopeLogs":[{"logRecords":[%s]}]}]}`, strings.Join(items, ","))
}

func try(t *testing.T, w *delivery.Writer, m *delivery.Message) *delivery.Result {
	batch := w.Batch(t.Context())
	batch.Add(m)
	return batch.Wait()[0]
}

// A summary is a result's outcome and counts.
type summary struct {
	outcome                   delivery.Outcome
	records, letters, dropped int
}

func summarize(r *delivery.Result) summary {
	s := summary{outcome: r.Outcome, records: r.Records}
	for _, reason := range delivery.Reasons {
		s.letters += r.DeadLetters[reason]
		s.dropped += r.Dropped[reason]
	}
	return s
}

func TestOutcomes(t *testing.T) {
	const delivered, returned = delivery.Delivered, delivery.Returned
	huge := strings.Repeat("x", 2*largestRecord)
	invalid, mixed := []byte("{"), logs("a", huge, "b")
	for name, c := range map[string]struct {
		policy delivery.OnInvalid
		value  []byte
		replay bool
		want   summary
	}{
		"valid":                       {value: logs("a", "b"), want: summary{delivered, 2, 0, 0}},
		"no items":                    {value: logs(), want: summary{delivered, 0, 0, 0}},
		"invalid":                     {value: invalid, want: summary{delivered, 0, 1, 0}},
		"invalid, fallback":           {policy: delivery.Fallback, value: invalid, want: summary{returned, 0, 0, 0}},
		"invalid, drop":               {policy: delivery.Drop, value: invalid, want: summary{delivered, 0, 0, 1}},
		"invalid, replayed":           {policy: delivery.Drop, value: invalid, replay: true, want: summary{returned, 0, 0, 0}},
		"one too large":               {value: mixed, want: summary{delivered, 2, 1, 0}},
		"one too large, fallback":     {policy: delivery.Fallback, value: mixed, want: summary{delivered, 2, 1, 0}},
		"one too large, drop":         {policy: delivery.Drop, value: mixed, want: summary{delivered, 2, 0, 1}},
		"one too large, replayed":     {value: mixed, replay: true, want: summary{delivered, 2, 1, 0}},
		"all too large, replayed":     {value: logs(huge), replay: true, want: summary{returned, 0, 0, 0}},
		"too large to lie in a chunk": {value: logs(strings.Repeat("x", 300<<10)), want: summary{delivered, 0, 1, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := start(t, delivery.Config{OnInvalid: c.policy})
			r := try(t, w, &delivery.Message{ID: "1", Value: c.value, Replay: c.replay})
			if got := summarize(r); got != c.want {
				t.Errorf("got %+v with the error %v, want %+v", got, r.Err, c.want)
			}
		})
	}
}

func TestRetrySendsOnlyWhatIsMissing(t *testing.T) {
	for topic, first := range map[string]summary{
		route.DefaultLogsTopic:       {delivery.Failed, 0, 1, 0},
		route.DefaultDeadLetterTopic: {delivery.Failed, 1, 0, 0},
	} {
		t.Run(topic, func(t *testing.T) {
			w, cluster := start(t, delivery.Config{})
			cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.TopicAuthorizationFailed, Count: 1})
			var got []summary
			messages := []*delivery.Message{{ID: "1", Value: logs("a", strings.Repeat("x", largestRecord))}}
			w.Deliver(t.Context(), t.Context(), messages, func(results []*delivery.Result) []*delivery.Message {
				got = append(got, summarize(results[0]))
				if results[0].Outcome == delivery.Failed && len(got) < 2 {
					return messages
				}
				return nil
			})
			if want := []summary{first, {delivery.Delivered, 1, 1 - first.letters, 0}}; !slices.Equal(got, want) {
				t.Errorf("the tries came to %+v, want %+v", got, want)
			}
		})
	}
}

func TestOpenBatchesDoNotBlockEachOther(t *testing.T) {
	// The default buffer has room for about 50 chunks, and the smallest for one.
	for _, limit := range []int64{delivery.DefaultMaxBufferedBytes, 1} {
		w, _ := start(t, delivery.Config{MaxBufferedBytes: limit})
		var open []*delivery.Batch
		for i := range 300 {
			batch := w.Batch(t.Context())
			batch.Add(&delivery.Message{ID: strconv.Itoa(i), Value: logs("a")})
			open = append(open, batch)
		}
		for i, batch := range open {
			if r := batch.Wait()[0]; r.Outcome != delivery.Delivered || r.Records != 1 {
				t.Errorf("with a buffer of %d bytes, batch %d wrote %d records: %v", limit, i, r.Records, r.Err)
			}
		}
	}
}

func TestPace(t *testing.T) {
	const ms = time.Millisecond
	failed, succeeded := &delivery.Result{}, &delivery.Result{Outcome: delivery.Delivered}
	advanced := &delivery.Result{}
	advanced.Written[otlp.Logs].Records = 1
	type results = []*delivery.Result
	for name, c := range map[string]struct {
		timeout time.Duration
		tries   results
		want    []time.Duration
	}{
		"success waits for nothing": {tries: results{succeeded}, want: []time.Duration{0}},
		"pauses double up to 2 s": {
			tries: slices.Repeat(results{failed}, 8),
			want:  []time.Duration{50 * ms, 100 * ms, 200 * ms, 400 * ms, 800 * ms, 1600 * ms, 2000 * ms, 2000 * ms},
		},
		"the timeout caps them":   {timeout: 70 * ms, tries: results{failed, failed}, want: []time.Duration{50 * ms, 70 * ms}},
		"progress starts anew":    {tries: results{failed, failed, advanced}, want: []time.Duration{50 * ms, 100 * ms, 50 * ms}},
		"a try's own time counts": {tries: results{{Waited: 20 * ms}, {Waited: time.Second}}, want: []time.Duration{30 * ms, 0}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var pace delivery.Pace
			var got []time.Duration
			for _, r := range c.tries {
				began := time.Now()
				pace.After(t.Context(), results{r}, cmp.Or(c.timeout, time.Minute))
				got = append(got, time.Since(began))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("%s: the pauses are %v, want %v", name, got, c.want)
			}
		})
	}
}
