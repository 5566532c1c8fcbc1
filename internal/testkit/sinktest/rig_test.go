package sinktest

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/pkg/convert"
)

func TestHoldProduce(t *testing.T) {
	rig := NewFake(t)
	rig.CreateTopic("held", 2, nil)
	client := rig.client()
	defer client.Close()
	held, release := rig.HoldProduce()
	acked := make(chan error, 1)
	client.Produce(rig.Ctx, &kgo.Record{Topic: "held"}, func(_ *kgo.Record, err error) { acked <- err })
	<-held
	if n := len(rig.Read("held")); n != 0 || len(acked) != 0 {
		t.Fatalf("%d records and %d acknowledgements while held", n, len(acked))
	}
	release()
	rig.must(<-acked, "producing")
	if n := len(rig.Read("held")); n != 1 {
		t.Errorf("%d records after the release, want 1", n)
	}
}

func TestExternalBrokerKeepsOnlyItsOwnTopics(t *testing.T) {
	external := NewFake(t)
	external.CreateTopic("theirs", 1, nil)
	t.Setenv("SINKTEST_BROKERS", strings.Join(external.Brokers, ","))
	t.Run("a test", func(t *testing.T) {
		rig := New(t)
		rig.CreateTopic(rig.Topic(convert.Logs), 2, nil)
		if n := external.Partitions(rig.Topic(convert.Logs)); n != 2 {
			t.Errorf("%d partitions on the external broker, want 2", n)
		}
	})
	if left := external.topics().Names(); len(left) != 1 || left[0] != "theirs" {
		t.Errorf("topics left: %v", left)
	}
}
