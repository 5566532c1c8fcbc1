package kafka_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

// openTopic returns a producer for the rig's broker, and a topic of one partition.
func openTopic(t *testing.T, rig *sinktest.Rig, cfg kafka.Config, name string) (*kafka.Producer, *kafka.Topic) {
	t.Helper()
	cfg.Brokers, cfg.Partitions = rig.Brokers, 1
	p, err := kafka.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close(t.Context()) }) // which has ended, so nothing is waited for
	topic, err := p.Topic(rig.Ctx, name)
	if err != nil {
		t.Fatal(err)
	}
	return p, topic
}

func produceBytes(topic *kafka.Topic, n int) outcome {
	done := make(outcome, 1)
	topic.Produce(&kafka.Record{Record: kgo.Record{Value: make([]byte, n)}, Ack: done})
	return done
}

func wantCause(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestLargestRecordFitsARequestWithTheLongestNames(t *testing.T) {
	const limit = kafka.LeastRequestBytes
	rig := sinktest.NewFake(t, sinktest.LimitRequests(limit))
	cfg := kafka.Config{MaxRequestBytes: limit, Compression: "none", ClientID: strings.Repeat("c", 256)}
	_, topic := openTopic(t, rig, cfg, strings.Repeat("t", 249))
	for n := kafka.Room(topic.Limit(), 0, nil); kafka.Size(0, n, nil) <= topic.Limit(); n++ {
		if err := <-produceBytes(topic, n); err != nil {
			t.Fatalf("a value of %d bytes: %v", n, err)
		}
	}
}

func TestRefusedCodecIsNamed(t *testing.T) {
	for _, answer := range []*kerr.Error{kerr.UnsupportedCompressionType, kerr.UnsupportedForMessageFormat} {
		rig := sinktest.NewFake(t)
		_, topic := openTopic(t, rig, kafka.Config{}, "logs")
		rig.Cluster.Fault(sinktest.Refusal("", answer, -1))
		wantCause(t, <-produceBytes(topic, 1000), answer.Message, "set COMPRESSION")
	}
}

func TestThrottlingIsNamedForAsLongAsItLasts(t *testing.T) {
	const pause = time.Hour
	rig := sinktest.NewFake(t)
	p, topic := openTopic(t, rig, kafka.Config{}, "logs")
	rig.Cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked := request.(*kmsg.ProduceRequest).Topics[0]
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.ThrottleMillis = int32(pause.Milliseconds())
		response.Topics = []kmsg.ProduceResponseTopic{{
			Topic: asked.Topic, TopicID: asked.TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{kmsg.NewProduceResponseTopicPartition()},
		}}
		return response, nil, true
	})
	if err := <-produceBytes(topic, 1); err != nil {
		t.Fatal(err)
	}
	wantCause(t, p.Trouble(time.Now().Add(pause/2)), "throttled by a quota", "1h0m0s", "raise the quota")
	if err := p.Trouble(time.Now().Add(2 * pause)); err != nil {
		t.Errorf("after the pause the trouble is still %v", err)
	}
}
