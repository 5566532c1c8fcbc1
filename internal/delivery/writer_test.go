package delivery

import (
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"go.uber.org/goleak"

	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/producer"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestPanicWhileConvertingIsAnInvalidPayload(t *testing.T) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	defer cluster.Close()
	w, err := New(Config{Kafka: producer.Config{Brokers: cluster.ListenAddrs()}})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close(t.Context())
	w.converter = nil // no known payload makes the real one panic
	batch := w.Batch(t.Context())
	batch.Add(&Message{ID: "1", Value: []byte(`{"resourceLogs":[]}`)})
	if r := batch.Wait()[0]; r.Outcome != Delivered || r.Rejection == nil || r.DeadLetters[r.Rejection.Reason] != 1 {
		t.Errorf("result %+v, want one dead letter", r)
	}
}

func TestMemoryForgetsTheOldest(t *testing.T) {
	key := func(i int) jobKey { return jobKey{id: strconv.Itoa(i)} }
	for fit, outstanding := range map[int]int{maxRememberedJobs: 0, 4: maxRememberedExtents / 4} {
		var m memory
		for i := range fit + 1 {
			m.keep(&job{key: key(i), outstanding: outstanding})
		}
		if len(m.jobs) != fit || m.take(key(0)) != nil || m.take(key(1)) == nil {
			t.Errorf("%d jobs are kept, want the latest %d", len(m.jobs), fit)
		}
	}
}

func TestSuccessesThatNeverComeAgainAreForgotten(t *testing.T) {
	var u unsettled
	add := func(lastTry time.Time) {
		u.batches = append(u.batches, &unsettledBatch{lastTry: lastTry, successes: map[jobKey]*job{{}: {}}})
	}
	for range maxUnsettledBatches {
		add(time.Now())
	}
	add(time.Now().Add(-longestRedelivery - time.Second))
	u.trim()
	if len(u.batches) != maxUnsettledBatches-1 || u.forgotten.Load() != 2 {
		t.Errorf("%d batches are kept and %d messages forgotten, want the oldest and the expired gone", len(u.batches), u.forgotten.Load())
	}
}

func TestOutagesAreBounded(t *testing.T) {
	ts := tenants{limit: 1, admitted: map[string]bool{}, failing: map[routeKey]outage{}}
	past := time.Now().Add(-unrelatedAfter - time.Second)
	for i := range 2 * spareOutages {
		name := strconv.Itoa(i)
		if ok, _ := ts.admit(name); ok {
			ts.failing[routeKey{name, convert.Logs}] = outage{aloneSince: past, last: past}
		}
	}
	if want := spareOutages + len(convert.Signals); len(ts.failing) != want {
		t.Errorf("%d outages are kept, want %d", len(ts.failing), want)
	}
	ts.expire()
	if ok, _ := ts.admit("new"); !ok || len(ts.failing) != 1 {
		t.Errorf("after their time %d outages are kept, and a new name is admitted: %v", len(ts.failing), ok)
	}
}
