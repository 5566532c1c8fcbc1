// Package sinktest runs the real sink for a test: behind its socket, in process
// or as the built binary, between a stand-in for Numaflow and a broker.
//
// Everything is stopped when the test ends. A method that cannot do its job
// fails the test, so call it from the test's goroutine.
package sinktest

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/otelsink/otelsink/pkg/convert"
)

// Rig is a broker and a registry, with topic names for one test.
type Rig struct {
	// Ctx ends after two minutes, so that a hang fails its own test.
	Ctx context.Context

	Brokers     []string
	RegistryURL string
	Admin       *kadm.Client

	// Cluster and Registry are for injecting faults; nil where external.
	Cluster  *kfake.Cluster
	Registry *srfake.Registry

	t      testing.TB
	prefix string
}

// New is [NewFake], except that it uses the brokers in SINKTEST_BROKERS and
// the registry at SINKTEST_REGISTRY_URL where those are set. Its topics have a
// random prefix, and are deleted from an external broker afterwards.
func New(t testing.TB) *Rig {
	t.Helper()
	brokers := strings.FieldsFunc(os.Getenv("SINKTEST_BROKERS"), func(r rune) bool { return r == ',' })
	r := &Rig{t: t, prefix: "sinktest-" + rand.Text()[:10] + "-", Brokers: brokers, RegistryURL: os.Getenv("SINKTEST_REGISTRY_URL")}
	r.start()
	if r.Cluster == nil {
		t.Cleanup(r.deleteTopics)
	}
	return r
}

// NewFake starts an in-process registry and a cluster of one broker, unless
// opts say otherwise. Its topics have the sink's default names.
func NewFake(t testing.TB, opts ...kfake.Opt) *Rig {
	t.Helper()
	r := &Rig{t: t}
	r.start(opts...)
	return r
}

func (r *Rig) start(opts ...kfake.Opt) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	r.t.Cleanup(cancel)
	r.Ctx = ctx
	if len(r.Brokers) == 0 {
		cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, opts...)...)
		r.must(err, "starting the broker")
		r.t.Cleanup(cluster.Close)
		r.Cluster, r.Brokers = cluster, cluster.ListenAddrs()
	}
	if r.RegistryURL == "" {
		r.Registry = srfake.New()
		r.t.Cleanup(r.Registry.Close)
		r.RegistryURL = r.Registry.URL()
	}
	client := r.client()
	r.t.Cleanup(client.Close)
	r.Admin = kadm.NewClient(client)
}

func (r *Rig) must(err error, doing string) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%s: %v", doing, err)
	}
}

func (r *Rig) client(opts ...kgo.Opt) *kgo.Client {
	r.t.Helper()
	// A short metadata age lets the client see a topic just after it is made.
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(r.Brokers...), kgo.MetadataMinAge(10*time.Millisecond))...)
	r.must(err, "making a client")
	return client
}

// Topic returns the name of a signal's topic.
func (r *Rig) Topic(signal convert.Signal) string { return r.prefix + "otel-" + signal.String() }

// DeadLetterTopic returns the name of the topic for dead letters.
func (r *Rig) DeadLetterTopic() string { return r.prefix + "otel-dead-letter" }

// CreateTopic makes a topic ahead of the sink. configs may be nil.
func (r *Rig) CreateTopic(topic string, partitions int32, configs map[string]*string) {
	r.t.Helper()
	_, err := r.Admin.CreateTopic(r.Ctx, partitions, -1, configs, topic)
	r.must(err, "creating "+topic)
}

// Partitions counts a topic's partitions; a missing topic has none.
func (r *Rig) Partitions(topic string) int {
	r.t.Helper()
	return len(r.topics()[topic].Partitions)
}

// topics asks a new client, which has no cached answer.
func (r *Rig) topics() kadm.TopicDetails {
	r.t.Helper()
	client := r.client()
	defer client.Close()
	topics, err := kadm.NewClient(client).ListTopics(r.Ctx)
	r.must(err, "listing topics")
	return topics
}

func (r *Rig) deleteTopics() {
	own := slices.DeleteFunc(r.topics().Names(), func(name string) bool { return !strings.HasPrefix(name, r.prefix) })
	deleted, err := r.Admin.DeleteTopics(r.Ctx, own...)
	r.must(cmp.Or(err, deleted.Error()), "deleting the test's topics")
}

// Read returns what a topic holds at this moment, by partition and offset. It
// waits for nothing still to be written. A missing topic holds nothing.
func (r *Rig) Read(topic string) []*kgo.Record {
	r.t.Helper()
	if r.Partitions(topic) == 0 {
		return nil
	}
	client := r.client(kgo.ConsumeTopics(topic), kgo.FetchMaxWait(50*time.Millisecond))
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(r.Ctx, topic)
	r.must(cmp.Or(err, ends.Error()), "listing the offsets of "+topic)
	total := 0
	ends.Each(func(end kadm.ListedOffset) { total += int(end.Offset) })

	var records []*kgo.Record
	for len(records) < total {
		fetches := client.PollFetches(r.Ctx)
		r.must(fetches.Err(), "reading "+topic)
		fetches.EachRecord(func(rec *kgo.Record) {
			if rec.Offset < ends[topic][rec.Partition].Offset {
				records = append(records, rec)
			}
		})
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}

// Header returns the value of a record's first header with this key, or "".
func Header(rec *kgo.Record, key string) string {
	for _, h := range rec.Headers {
		if h.Key == key {
			return string(h.Value)
		}
	}
	return ""
}
