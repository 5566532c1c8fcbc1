package delivery

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"go.uber.org/goleak"

	"github.com/otelsink/otelsink/internal/kafka"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestPanicWhileConvertingIsAnInvalidPayload(t *testing.T) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	defer cluster.Close()
	w, err := New(Config{Kafka: kafka.Config{Brokers: cluster.ListenAddrs()}})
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
