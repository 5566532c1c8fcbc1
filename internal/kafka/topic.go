package kafka

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// assumedLimit stands in for a limit that cannot be read. It is franz-go's default.
	assumedLimit = 1_000_012
	// largestRecord keeps a request well within what brokers accept by default.
	largestRecord = 64 << 20
	// smallestBatch is the least limit that franz-go takes.
	smallestBatch = 512
	// framingSlack covers the few bytes that franz-go counts and brokers do not.
	framingSlack = 8

	reloadEvery = time.Minute
	loadTimeout = 15 * time.Second
)

// A Topic is a topic that existed when it was last looked at. It is safe for
// concurrent use.
type Topic struct {
	producer *Producer
	name     string

	limit, target, partitions atomic.Int64
	clients                   *clientPair // guarded by Producer.mu, and set by the first load

	mu           sync.Mutex
	loading      *load
	loadedAt     time.Time
	expired      bool    // Expire was called since the last load
	failure      failure // the latest since the last load, if its err is set
	lookUpFailed bool    // the cluster would not describe the topic after that failure
	id           [16]byte
	refusedAt    int // the target under which the broker last refused a batch

	lastCause, lastExplained error
	lastInOrder              chan struct{} // closed once the latest ProduceInOrder is done
}

// A load is one look-up of a topic, which any number of callers may wait for.
type load struct {
	done chan struct{}
	err  error
}

// Topic returns the named topic, creating it if it is missing. It waits, until
// ctx ends, at first use and after a write to the topic has failed. Otherwise it
// returns at once, and reads the topic's limit again in the background about
// once a minute.
func (p *Producer) Topic(ctx context.Context, name string) (*Topic, error) {
	entry, ok := p.topics.Load(name)
	if !ok {
		entry, _ = p.topics.LoadOrStore(name, &Topic{producer: p, name: name})
	}
	t := entry.(*Topic)

	t.mu.Lock()
	usable := !t.loadedAt.IsZero() && t.failure.err == nil && !t.expired
	start := t.loading == nil && (!usable || time.Since(t.loadedAt) > reloadEvery)
	if start {
		t.loading = &load{done: make(chan struct{})}
	}
	l := t.loading
	t.mu.Unlock()

	if start {
		started := p.spawn(&p.background, func() { t.finishLoad(l, t.load()) })
		if !started {
			t.finishLoad(l, kgo.ErrClientClosed)
		}
	}
	if usable {
		return t, nil
	}
	select {
	case <-l.done:
		if l.err != nil {
			return nil, l.err
		}
		return t, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Forget lets go of a topic that could never be loaded. It does nothing for any other.
func (p *Producer) Forget(name string) {
	if entry, ok := p.topics.Load(name); ok && entry.(*Topic).Limit() == 0 {
		p.topics.Delete(name)
	}
}

// Expire makes the next call of Producer.Topic wait for a fresh look at the topic.
func (t *Topic) Expire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expired = true
}

// Name returns the topic's name.
func (t *Topic) Name() string { return t.name }

// Limit returns the Size above which a record is certainly too large: the
// least of Config.MaxRecordBytes, Config.RequestRoom and, if it can be read, the
// topic's max.message.bytes.
func (t *Topic) Limit() int { return int(t.limit.Load()) }

// Partitions returns how many partitions the topic had when it was last looked at.
func (t *Topic) Partitions() int { return int(t.partitions.Load()) }

// BatchedTarget returns the Size up to which a record can share a Kafka batch.
func (t *Topic) BatchedTarget() int { return t.Target() - framingSlack }

// Target returns the Size that a record should keep within if it can be cut. It
// is the topic's limit, or an assumed one, and is halved whenever the broker
// refuses a batch that was within it.
func (t *Topic) Target() int { return int(t.target.Load()) }

func (p *Producer) batchLimit(name string) int32 {
	if entry, ok := p.topics.Load(name); ok {
		return int32(max(entry.(*Topic).Target(), smallestBatch))
	}
	return int32(min(assumedLimit, p.cfg.requestBytes()))
}

func (t *Topic) finishLoad(l *load, err error) {
	t.mu.Lock()
	t.loading, l.err = nil, err
	if !t.loadedAt.IsZero() || err == nil {
		t.loadedAt = time.Now()
	}
	t.mu.Unlock()
	close(l.done)
}

// load reads the topic's limit and identity from the cluster. It moves the topic
// to other clients if its present ones can no longer write to it correctly.
func (t *Topic) load() error {
	p := t.producer
	ctx, cancel := context.WithTimeout(p.ctx, loadTimeout)
	defer cancel()
	info, err := p.describeOrCreate(ctx, newTopic{name: t.name})
	needsNewClients := t.reviewFailure(ctx, err)
	if err != nil {
		return p.explain(t.name, err)
	}
	first := t.Limit() == 0
	if first && info.LoneReplica() {
		p.cfg.Logger.Warn(LoneReplicaRisk, "topic", t.name, "brokers", info.brokers)
	}
	limit, target := p.cfg.MaxRecordBytes, min(assumedLimit, p.cfg.MaxRecordBytes)
	if info.MaxMessageBytes > 0 {
		limit = min(info.MaxMessageBytes, limit)
		target = limit
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return kgo.ErrClientClosed
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !first && limit == t.Limit() && info.id == t.id {
		target = t.Target()
		if t.refusedAt == target {
			target = max(target/2, 1)
			p.cfg.Logger.Warn("the broker refused a batch for its size, so batches are halved",
				"topic", t.name, "batch_bytes", target)
		}
	}
	if first || needsNewClients || target != t.Target() || info.id != t.id {
		if err := p.assignClients(t); err != nil {
			return err
		}
	}
	t.id, t.refusedAt, t.expired = info.id, 0, false
	t.failure, t.lookUpFailed = failure{}, false
	t.partitions.Store(int64(max(info.Partitions, 1)))
	t.limit.Store(int64(limit))
	t.target.Store(int64(target))
	return nil
}

// reviewFailure reports whether a failed write has left the topic in need of
// other clients. It is given the outcome of the look-up that followed.
func (t *Topic) reviewFailure(ctx context.Context, lookUpErr error) (needsNewClients bool) {
	t.mu.Lock()
	failed := t.failure
	if failed.err != nil && lookUpErr != nil {
		t.lookUpFailed = true
	}
	lookUpFailed := t.lookUpFailed
	t.mu.Unlock()
	if failed.err == nil || lookUpErr != nil {
		return false
	}
	// A client that was refused a topic's metadata fails its records unsent
	// until it asks again, which can take minutes and cannot be waited for.
	if lookUpFailed || failed.needsNewClient(ctx) {
		return true
	}
	// The client may have met such a refusal although no look-up did.
	failed.client.ForceMetadataRefresh()
	return false
}
