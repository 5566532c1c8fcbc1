package kafka_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

type outcome chan error

func (o outcome) Acknowledge(err error) { o <- err }

// A record that took over the sequence number of one that failed, but was
// written, would be acknowledged as its duplicate and lost.
func TestRecordAfterAnUncertainOneIsNotLost(t *testing.T) {
	rig := sinktest.NewFake(t)
	var dropper sinktest.AckDropper
	p, err := kafka.New(kafka.Config{Brokers: rig.Brokers, Partitions: 1, Options: []kgo.Opt{dropper.Option()}})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close(rig.Ctx)
	topic, err := p.Topic(rig.Ctx, "events")
	if err != nil {
		t.Fatal(err)
	}
	write := func(value string) error {
		done := make(outcome, 1)
		topic.Produce(&kafka.Record{Record: kgo.Record{Value: []byte(value)}, Ack: done})
		return <-done
	}
	dropper.Armed.Store(true)
	refusal := sinktest.Refusal("", kerr.TopicAuthorizationFailed, 1)
	refusal.When = func(kmsg.Request) bool { return !dropper.Armed.Load() }
	rig.Cluster.Fault(refusal)
	if write("first") == nil {
		t.Fatal("the refused record succeeded")
	}
	if err := write("second"); err != nil {
		t.Fatal(err)
	}
	if n := len(rig.Read("events")); n != 2 {
		t.Errorf("%d records, want both", n)
	}
}
