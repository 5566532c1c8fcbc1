package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/encoding/protowire"
)

var (
	// ErrTooLarge fails a record that the broker refused for its size although
	// it was sent alone. Writing it again cannot help.
	ErrTooLarge = errors.New("the broker refused the record alone for its size")
	// ErrUncertain is wrapped into the failure of a record that may have been
	// written after all: an acknowledgement was lost while it was outstanding.
	ErrUncertain = errors.New("an earlier acknowledgement was lost, so the record may be written twice")
)

// An Acknowledger learns a record's outcome, exactly once. Calls may come from
// any goroutine, and must not block or use the Producer.
type Acknowledger interface {
	Acknowledge(err error)
}

// A Record is one record to write. The caller sets Key, Value and Headers, and
// may set Timestamp, which defaults to the time of producing. The Record and
// its bytes are the Producer's from Produce until Acknowledge is called.
type Record struct {
	kgo.Record // must stay the first field: see recordOf
	// ByTrace partitions by the key's trace ID. Otherwise a key is hashed with
	// Kafka's murmur2. Records without a key are spread evenly.
	ByTrace bool
	// Placed sends a record to the partition that the caller has set.
	Placed bool
	Ack    Acknowledger

	topic  *Topic
	client *kgo.Client
	target int // the topic's Target when the record was sent
	alone  bool
}

// Size returns the record's size, as the function Size gives it.
func (r *Record) Size() int { return Size(len(r.Key), len(r.Value), r.Headers) }

// Size returns an upper bound, exact for a lone record, on the bytes that a
// topic's max.message.bytes is compared with, before compression.
func Size(keyBytes, valueBytes int, headers []kgo.RecordHeader) int {
	const batchHeader, attributesAndDeltas = 61, 3
	n := attributesAndDeltas + sizeBytes(keyBytes) + sizeBytes(valueBytes) + sizeVarint(len(headers))
	for _, h := range headers {
		n += sizeBytes(len(h.Key)) + sizeBytes(len(h.Value))
	}
	return batchHeader + sizeBytes(n)
}

// Room returns how many bytes of value fit within limit, beside a key and headers.
func Room(limit, keyBytes int, headers []kgo.RecordHeader) int {
	const longerLengths = 2 * binary.MaxVarintLen32
	return limit - Size(keyBytes, 0, headers) - longerLengths
}

func sizeVarint(n int) int { return protowire.SizeVarint(uint64(n) << 1) } // Kafka's are zigzag
func sizeBytes(n int) int  { return sizeVarint(n) + n }

// recordOf returns the Record that kr is the first field of, as every record in
// the producer's clients is. It lets one promise serve all records with no
// closure for each. No field of kr could lead back, since hooks may change any.
func recordOf(kr *kgo.Record) *Record { return (*Record)(unsafe.Pointer(kr)) }

// This compiles only while the kgo.Record is at the start of a Record.
var _ [0]struct{} = [unsafe.Offsetof(Record{}.Record)]struct{}{}

// Produce hands r to Kafka and returns at once. A record too large to share a
// batch is sent alone, so that a refusal is its own; it may then be overtaken.
func (t *Topic) Produce(r *Record) {
	p := t.producer
	p.mu.RLock()
	target := t.Target()
	batched := !p.closed && target >= smallestBatch && r.Size()+framingSlack <= target
	if batched {
		t.send(t.clients.batched, r, false, promise)
	}
	p.mu.RUnlock()
	if !batched {
		t.ProduceInOrder([]*Record{r})
	}
}

// ProduceInOrder sends each record alone, once the one before is acknowledged.
// After a failure the rest fail unsent. It returns at once.
func (t *Topic) ProduceInOrder(records []*Record) {
	done := make(chan struct{})
	t.mu.Lock()
	before := t.lastInOrder
	t.lastInOrder = done
	t.mu.Unlock()
	run := func() {
		defer close(done)
		if before != nil {
			<-before
		}
		var err error
		for _, r := range records {
			if err == nil {
				err = t.sendAlone(r)
			}
			r.Ack.Acknowledge(err)
		}
	}
	started := t.producer.spawn(&t.producer.inOrder, run)
	if started {
		return
	}
	close(done)
	for _, r := range records {
		r.Ack.Acknowledge(t.producer.explain(t.name, kgo.ErrClientClosed))
	}
}

func (t *Topic) sendAlone(r *Record) error {
	result := make(chan error, 1)
	p := t.producer
	p.mu.RLock()
	if len(p.clients) == 0 {
		p.mu.RUnlock()
		return p.explain(t.name, kgo.ErrClientClosed)
	}
	t.send(t.clients.alone, r, true, func(_ *kgo.Record, err error) { result <- err })
	p.mu.RUnlock()
	if err := <-result; err != nil {
		return t.noteFailure(r, err)
	}
	return nil
}

func (t *Topic) send(client *kgo.Client, r *Record, alone bool, promise func(*kgo.Record, error)) {
	r.Topic, r.Context = t.name, context.Background()
	r.Headers = slices.Clip(r.Headers) // a hook may append, and records may share an array
	r.topic, r.client, r.target, r.alone = t, client, t.Target(), alone
	client.Produce(context.Background(), &r.Record, promise)
}

func promise(kr *kgo.Record, err error) {
	r := recordOf(kr)
	if err != nil {
		err = r.topic.noteFailure(r, err)
	}
	r.Ack.Acknowledge(err)
}

// noteFailure keeps a failed write for the topic's next load, and returns the error
// for the record's Acknowledger.
func (t *Topic) noteFailure(r *Record, err error) error {
	refused := errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !refused || !r.alone || r.Size() <= r.target {
		t.failure = failure{r.client, err}
		if refused {
			t.refusedAt = r.target
		}
	}
	if refused && r.alone {
		return ErrTooLarge
	}
	// A failure takes every record of the partition with it: explain it once.
	if t.lastCause == nil || !errors.Is(err, t.lastCause) {
		t.lastCause, t.lastExplained = err, t.producer.explain(t.name, err)
	}
	if t.producer.health.ackLostSince(r.Timestamp) {
		return fmt.Errorf("%w; %w", t.lastExplained, ErrUncertain)
	}
	return t.lastExplained
}
