// Package kafka is the sink's side of the cluster. A Producer writes records with
// acks=all and idempotence: it creates topics, learns their size limits, picks
// partitions and reports each record's acknowledgement. A Reader reads them back.
//
// A Producer never gives up on a record that may be on its way, since writing it again
// could double it. Nor does it bound what is waiting: callers do both.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Config configures a Producer. Only Brokers is required.
type Config struct {
	Brokers  []string
	ClientID string
	// Compression is one of Codecs.
	Compression string
	// NoCreateTopics makes a missing topic an error.
	NoCreateTopics bool
	// Partitions is how many partitions a created topic gets.
	Partitions int32
	// ReplicationFactor is how many replicas a created topic gets. The default is
	// the greater of the broker's default and min(3, brokers).
	ReplicationFactor int16
	// MaxRecordBytes limits a record whatever its topic allows. The default, which
	// is also the most, is 64 MiB.
	MaxRecordBytes int
	// MaxRequestBytes limits a request to a broker, and so each record too. It is
	// from LeastRequestBytes to MostRequestBytes.
	MaxRequestBytes int
	// Options are applied after the producer's own, for TLS, SASL and the like.
	Options []kgo.Opt
	// Logger defaults to discarding.
	Logger *slog.Logger
}

// Defaults for the zero values of Config.
const (
	DefaultClientID   = "otelsink"
	DefaultPartitions = 3
)

// Codecs lists the values of Config.Compression. The first is the default.
var Codecs = []string{"snappy", "none", "gzip", "lz4", "zstd"}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "snappy": kgo.SnappyCompression(), "gzip": kgo.GzipCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// ClientOptions returns the options that any client of the same cluster needs.
func (c Config) ClientOptions() []kgo.Opt {
	return append([]kgo.Opt{kgo.SeedBrokers(c.Brokers...), kgo.ClientID(cmp.Or(c.ClientID, DefaultClientID))}, c.Options...)
}

// A Producer is safe for concurrent use.
type Producer struct {
	cfg    Config
	opts   []kgo.Opt
	admin  *kgo.Client
	health health
	topics sync.Map // name to *Topic

	ctx        context.Context // ends with Close
	cancel     context.CancelFunc
	background sync.WaitGroup // look-ups and flushes
	inOrder    sync.WaitGroup // calls of ProduceInOrder with records still to send
	retiring   sync.WaitGroup // clients that are finishing their last records

	// mu is held for reading while a record is handed to clients, and for
	// writing while a topic's clients or limits change.
	mu      sync.RWMutex
	clients []*clientPair // oldest first, and empty once Close has retired them
	closed  bool
}

// New returns a Producer. It does not touch the network.
func New(cfg Config) (*Producer, error) {
	if len(cfg.Brokers) == 0 {
		return nil, errors.New("no Kafka brokers are given")
	}
	codec, ok := codecs[strings.ToLower(cmp.Or(cfg.Compression, Codecs[0]))]
	if !ok {
		return nil, fmt.Errorf("compression %q is not one of snappy, none, gzip, lz4 and zstd", cfg.Compression)
	}
	compression := kgo.ProducerBatchCompression(codec)
	if codec == kgo.ZstdCompression() {
		compressor, err := newZstdCompressor()
		if err != nil {
			return nil, err
		}
		compression = kgo.WithCompressor(compressor)
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	cfg.MaxRecordBytes = min(cmp.Or(cfg.MaxRecordBytes, largestRecord), largestRecord, cfg.RequestRoom())
	p := &Producer{cfg: cfg}
	p.health.log = cfg.Logger
	p.opts = append([]kgo.Opt{
		kgo.RequiredAcks(kgo.AllISRAcks()),
		compression,
		kgo.ProducerBatchMaxBytesFn(p.batchLimit),
		kgo.BrokerMaxWriteBytes(int32(cfg.requestBytes())),
		kgo.RecordPartitioner(partitioner{}),
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.MetadataMinAge(250 * time.Millisecond), // how soon a moved leader is found
		kgo.DisableClientMetrics(),
		kgo.WithHooks(&p.health),
		kgo.WithLogger(&p.health),
	}, cfg.ClientOptions()...)

	admin, err := kgo.NewClient(p.opts...)
	if err != nil {
		return nil, fmt.Errorf("kafka client: %w", err)
	}
	p.admin = admin
	if _, err := p.addPair(); err != nil {
		p.admin.Close()
		return nil, err
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p, nil
}

// spawn runs fn in the background as part of group, unless the producer is closed.
// It reports whether fn was started.
func (p *Producer) spawn(group *sync.WaitGroup, fn func()) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if !p.closed {
		group.Go(fn)
	}
	return !p.closed
}

// StopLingering sends records at once, without filling batches, until stop is called. It does not block.
func (p *Producer) StopLingering() (stop func()) {
	ctx, stop := context.WithCancel(p.ctx)
	p.mu.RLock()
	open := p.clients
	p.mu.RUnlock()
	for _, c := range open {
		p.spawn(&p.background, func() { _ = c.batched.Flush(ctx) })
	}
	return stop
}

// Close waits until ctx ends for every record that it was given, fails the
// rest, and releases everything. It may be called more than once.
func (p *Producer) Close(ctx context.Context) {
	p.mu.Lock()
	wasClosed := p.closed
	p.closed = true
	p.mu.Unlock()
	if wasClosed {
		return
	}
	stop := context.AfterFunc(ctx, p.cancel)
	defer stop()

	// Records that wait for their turn still need the clients.
	waiting, allSent := context.WithCancel(ctx)
	p.background.Go(func() {
		p.inOrder.Wait()
		allSent()
	})
	<-waiting.Done()

	p.mu.Lock()
	for _, c := range p.clients {
		p.retire(c)
	}
	p.mu.Unlock()
	p.retiring.Wait()

	p.cancel()
	p.admin.Close()
	p.background.Wait()
}
