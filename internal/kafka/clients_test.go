package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

// A scene is a producer with a broker of its own.
type scene struct {
	*sinktest.Rig
	t        *testing.T
	producer *kafka.Producer
	idsTaken atomic.Int64
}

func newScene(t *testing.T, options ...kgo.Opt) *scene {
	s := &scene{Rig: sinktest.NewFake(t), t: t}
	s.Cluster.ControlKey(kmsg.InitProducerID.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		s.idsTaken.Add(1)
		return nil, nil, false
	})
	var err error
	s.producer, err = kafka.New(kafka.Config{Brokers: s.Brokers, Partitions: 1, Options: options})
	s.must(err)
	t.Cleanup(func() { s.producer.Close(s.Ctx) })
	return s
}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// topic looks a topic up, as callers do before each try.
func (s *scene) topic(name string) *kafka.Topic {
	s.t.Helper()
	topic, err := s.producer.Topic(s.Ctx, name)
	s.must(err)
	return topic
}

func (s *scene) start(topic, value string) outcome {
	s.t.Helper()
	done := make(outcome, 1)
	s.topic(topic).Produce(&kafka.Record{Record: kgo.Record{Value: []byte(value)}, Ack: done})
	return done
}

func (s *scene) write(topic, value string) error {
	s.t.Helper()
	return <-s.start(topic, value)
}

func (s *scene) setLimit(topic string, limit int) {
	s.t.Helper()
	_, err := s.Admin.AlterTopicConfigs(s.Ctx, []kadm.AlterConfig{{Name: "max.message.bytes", Value: new(fmt.Sprint(limit))}}, topic)
	s.must(err)
	s.topic(topic).Expire()
	if got := s.topic(topic).Limit(); got != limit {
		s.t.Fatalf("the limit is %d, want %d", got, limit)
	}
}

func (s *scene) expectValues(topic, want string) {
	s.t.Helper()
	var values []string
	for _, r := range s.Read(topic) {
		values = append(values, string(r.Value))
	}
	if got := strings.Join(values, " "); got != want {
		s.t.Errorf("%s holds %q, want %q", topic, got, want)
	}
}

func (s *scene) expectOneProducerID(topic string, records int) {
	s.t.Helper()
	written, ids := s.Read(topic), map[int64]bool{}
	for _, r := range written {
		ids[r.ProducerID] = true
	}
	if len(written) != records || len(ids) != 1 {
		s.t.Errorf("%s holds %d records from %d producer IDs, want %d from one", topic, len(written), len(ids), records)
	}
}

func TestRefusalsTakeNoProducerIDs(t *testing.T) {
	for _, refusal := range []*kerr.Error{kerr.TopicAuthorizationFailed, kerr.InvalidRecord, kerr.PolicyViolation} {
		t.Run(refusal.Message, func(t *testing.T) {
			const tries = 20
			s := newScene(t, kgo.ProducerLinger(0))
			s.Cluster.Fault(sinktest.Refusal("refused", refusal, tries))
			for range tries {
				if err := s.write("refused", "early"); !errors.Is(err, refusal) {
					t.Fatalf("got %v, want the refusal", err)
				}
				s.must(s.write("healthy", "record"))
			}
			s.must(s.write("refused", "late"))
			s.expectValues("refused", "late")
			s.expectOneProducerID("healthy", tries)
			if n := s.idsTaken.Load(); n != 1 {
				t.Errorf("%d producer IDs were taken, want 1", n)
			}
		})
	}
}

func TestAChangedTopicMovesAlone(t *testing.T) {
	const tenants = 10
	s := newScene(t, kgo.ProducerLinger(0))
	for i := range tenants {
		tenant := fmt.Sprint("tenant-", i)
		s.must(s.write(tenant, "before"))
		s.must(s.write("healthy", "record"))
		s.setLimit(tenant, 2000)
		s.must(s.write(tenant, "after"))
		s.expectValues(tenant, "before after")
	}
	s.expectOneProducerID("healthy", tenants)
	if n := s.idsTaken.Load(); n != 2 {
		t.Errorf("%d producer IDs were taken, want one for the topics that stayed and one for those that moved", n)
	}
}

// The look-up between two tries is where a topic keeps or changes its clients.
func TestRecordAfterAnUncertainOneAndALookUpIsNotLost(t *testing.T) {
	var dropper sinktest.AckDropper
	s := newScene(t, dropper.Option())
	s.must(s.write("events", "first"))
	dropper.Armed.Store(true)
	refusal := sinktest.Refusal("events", kerr.TopicAuthorizationFailed, 1)
	refusal.When = func(kmsg.Request) bool { return !dropper.Armed.Load() }
	s.Cluster.Fault(refusal)
	if err := s.write("events", "uncertain"); !errors.Is(err, kafka.ErrUncertain) {
		t.Fatalf("got %v, want an uncertain failure", err)
	}
	s.must(s.write("events", "next"))
	s.expectValues("events", "first uncertain next")
}

// A refusal raises the epoch of a client that other topics share. Their resent
// batches must still be known for duplicates.
func TestARefusalDoesNotDoubleAnotherTopicsResentRecord(t *testing.T) {
	var dropper sinktest.AckDropper
	s := newScene(t, dropper.Option())
	s.must(s.write("healthy", "first"))
	s.must(s.write("refused", "first"))
	s.Cluster.Fault(sinktest.Refusal("refused", kerr.InvalidRecord, -1))
	busy := sinktest.Refusal("healthy", kerr.NotEnoughReplicas, -1)
	busy.When = func(kmsg.Request) bool { return !dropper.Armed.Load() }
	dropper.Armed.Store(true)
	start := time.Now()
	fault := s.Cluster.Fault(busy)
	resent := s.start("healthy", "resent")
	for !errors.Is(s.producer.Trouble(start), kerr.NotEnoughReplicas) {
		s.must(s.Ctx.Err())
		time.Sleep(time.Millisecond)
	}
	for range 2 {
		if s.write("refused", "second") == nil {
			t.Fatal("the refused record succeeded")
		}
	}
	fault.Remove()
	s.must(<-resent)
	s.must(s.write("healthy", "last"))
	s.expectValues("healthy", "first resent last")
}

func TestWritesResumeOnceTheCauseIsGone(t *testing.T) {
	for name, cause := range map[string]kfake.Fault{
		"no producer ID": {Keys: []kmsg.Key{kmsg.InitProducerID}, Err: kerr.ClusterAuthorizationFailed, Count: -1},
		"no rights":      {Keys: []kmsg.Key{kmsg.Metadata, kmsg.Produce}, Topic: "events", Err: kerr.TopicAuthorizationFailed, Count: -1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.topic("events")
			fault := s.Cluster.Fault(cause)
			if s.write("events", "early") == nil {
				t.Fatal("the refused record succeeded")
			}
			if _, err := s.producer.Topic(s.Ctx, "events"); err == nil && s.write("events", "early") == nil {
				t.Fatal("the second try succeeded")
			}
			fault.Remove()
			s.must(s.write("events", "late"))
			s.expectValues("events", "late")
		})
	}
}

// closeWhileHeld closes the producer while the broker sits on a write, and lets
// the write through once Close has had time to give up on it.
func (s *scene) closeWhileHeld(release func()) {
	time.AfterFunc(300*time.Millisecond, release)
	s.producer.Close(s.Ctx)
}

func TestCloseWaitsForAReplacedClientsRecords(t *testing.T) {
	s := newScene(t)
	held, release := s.HoldProduce()
	done := s.start("events", "held")
	<-held
	s.setLimit("events", 2000)
	s.closeWhileHeld(release)
	s.must(<-done)
	s.expectValues("events", "held")
}

func TestCloseWaitsForRecordsThatGoInOrder(t *testing.T) {
	s := newScene(t)
	held, release := s.HoldProduce()
	done := make(outcome, 2)
	s.topic("events").ProduceInOrder([]*kafka.Record{
		{Record: kgo.Record{Value: []byte("first")}, Ack: done},
		{Record: kgo.Record{Value: []byte("second")}, Ack: done},
	})
	<-held
	s.closeWhileHeld(release)
	s.must(errors.Join(<-done, <-done))
	s.expectValues("events", "first second")
}

func TestCloseFailsWhatIsLeftWhenItsContextEnds(t *testing.T) {
	s := newScene(t)
	held, _ := s.HoldProduce()
	replaced := s.start("events", "held")
	<-held
	s.setLimit("events", 2000)
	topic, done := s.topic("events"), make(outcome, 3)
	topic.ProduceInOrder([]*kafka.Record{{Ack: done}, {Ack: done}})
	ctx, cancel := context.WithTimeout(s.Ctx, 50*time.Millisecond)
	defer cancel()
	s.producer.Close(ctx)
	topic.Produce(&kafka.Record{Ack: done})
	for _, err := range []error{<-replaced, <-done, <-done, <-done} {
		if !errors.Is(err, kgo.ErrClientClosed) {
			t.Errorf("got %v, want a closed client", err)
		}
	}
}
