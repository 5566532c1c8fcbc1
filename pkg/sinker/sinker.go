// Package sinker is the Numaflow user-defined sink: it delivers each message
// and decides its response.
package sinker

import (
	"cmp"
	"context"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sinksdk "github.com/numaproj/numaflow-go/pkg/sinker"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/registry"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/producer"
	"github.com/otelsink/otelsink/pkg/tracectx"
)

// RegistryConfig configures the schema registry. Without a URL there is none.
type RegistryConfig = registry.Config

// OnInvalid says what becomes of a payload or item that cannot be written.
type OnInvalid = delivery.OnInvalid

// The policies for invalid input.
const (
	// DeadLetter writes it to the dead-letter topic.
	DeadLetter = delivery.DeadLetter
	// Fallback answers Fallback for a payload of which nothing was written.
	// Single items, and everything in a fallback or on-success sink, are
	// dead-lettered.
	Fallback = delivery.Fallback
	// Drop discards and counts it.
	Drop = delivery.Drop
)

// DefaultMaxBufferedBytes applies where Config.MaxBufferedBytes is zero.
const DefaultMaxBufferedBytes = delivery.DefaultMaxBufferedBytes

// Identity says where the sink runs.
type Identity = tracectx.Identity

// Result is what one try at a message came to.
type Result = delivery.Result

// An Observer is told what the sink does, for metrics. Calls may be concurrent.
type Observer interface {
	// Retried is called for each message that Numaflow has sent before.
	Retried()
	// Answered is called with each batch's results.
	Answered([]*Result)
}

// Config configures a Sinker. Only Kafka.Brokers is required.
type Config struct {
	Convert  convert.Options
	Kafka    producer.Config
	Registry RegistryConfig

	// The topics default to otel-traces, otel-metrics, otel-logs and
	// otel-dead-letter. A signal's may be a template, such as
	// "otel-logs-{resource.service.namespace:shared}" or "logs-{header.tenant}".
	TracesTopic, MetricsTopic, LogsTopic, DeadLetterTopic string
	// MaxTopics caps the topics that templates name. The default is 256.
	MaxTopics int
	// OwnSpans says that the process writes its own spans to TracesTopic, which
	// keeps templates from naming that topic even if another signal is pinned.
	OwnSpans bool
	// CopyHeaders names the message headers that go on records, in any case.
	CopyHeaders []string
	// Headers go on every record.
	Headers []kgo.RecordHeader

	OnInvalid OnInvalid
	// Timeout is how long a message may wait for Kafka before every unfinished
	// message of its batch is answered Failure. The default is 30 s.
	Timeout time.Duration
	// MaxBufferedBytes bounds the records that are waiting for Kafka.
	MaxBufferedBytes int64
	// MemoryLimit is the container's limit in bytes, or 0 if it has none. Streams
	// share it, and it gives the default of Convert.MaxPayloadBytes.
	MemoryLimit int64

	// ContainerType is the value of NUMAFLOW_UD_CONTAINER_TYPE.
	ContainerType string
	Identity      Identity
	// TracerProvider makes the udf.sink.process spans. With nil there are none,
	// and records carry the context that their message came with.
	TracerProvider trace.TracerProvider
	// ParentBased says that TracerProvider never samples under an unsampled
	// parent, which makes unsampled messages cheaper.
	ParentBased bool
	// Observer may be nil.
	Observer Observer
	// Logger defaults to discarding.
	Logger *slog.Logger
}

// Delivery returns the part of the configuration that writes to Kafka, for the
// commands that do so without Numaflow.
func (c Config) Delivery() delivery.Config {
	secondary := c.ContainerType == sinksdk.UDContainerFallbackSink || c.ContainerType == sinksdk.UDContainerOnSuccessSink
	if secondary && c.OnInvalid == Fallback {
		c.OnInvalid = DeadLetter // a Fallback from there would stop Numaflow
	}
	return delivery.Config{
		Convert: c.Convert, Kafka: c.Kafka, Registry: c.Registry,
		TracesTopic: c.TracesTopic, MetricsTopic: c.MetricsTopic, LogsTopic: c.LogsTopic, DeadLetterTopic: c.DeadLetterTopic,
		MaxTopics: c.MaxTopics, OwnSpans: c.OwnSpans, CopyHeaders: c.CopyHeaders, Headers: c.Headers,
		OnInvalid: c.OnInvalid, Timeout: c.Timeout, MaxBufferedBytes: c.MaxBufferedBytes, MemoryLimit: c.MemoryLimit,
		Origin: path.Join(c.Identity.Pipeline, c.Identity.Vertex, c.Identity.Pod),
		Logger: c.Logger,
	}
}

// A Sinker implements numaflow-go's Sinker. It is safe for concurrent use.
type Sinker struct {
	cfg    Config
	writer *delivery.Writer
	tracer *tracectx.Tracer
	log    *throttledLog

	failedBatches       atomic.Int64 // in a row, without any progress
	failing             atomic.Bool
	forgottenLogged     atomic.Int64
	deadLettersWritable atomic.Bool

	stop       context.CancelFunc
	background sync.WaitGroup
}

// New returns a Sinker without waiting for the network. Close it after use.
func New(cfg Config) (*Sinker, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	writer, err := delivery.New(cfg.Delivery())
	if err != nil {
		return nil, err
	}
	s := &Sinker{cfg: cfg, writer: writer, log: &throttledLog{log: cfg.Logger}}
	s.tracer = tracectx.New(tracectx.Config{
		Provider: cfg.TracerProvider, ParentBased: cfg.ParentBased, Operation: "sink.process", Identity: cfg.Identity,
	})
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	if cfg.OnInvalid != Drop {
		s.background.Go(func() { s.probeDeadLetters(ctx) })
	}
	return s, nil
}

// Close waits for outstanding records until ctx ends, and releases everything.
func (s *Sinker) Close(ctx context.Context) {
	s.stop()
	s.writer.Close(ctx)
	s.background.Wait()
}

// BufferedBytes returns the memory held by records that are waiting for Kafka.
func (s *Sinker) BufferedBytes() int64 { return s.writer.BufferedBytes() }

// Forgotten returns how many messages' progress the sink has had to forget
// before they settled. Each is written in full if it comes again.
func (s *Sinker) Forgotten() int64 { return s.writer.Forgotten() }

// Sink writes one batch and returns exactly one response for each message.
// Records are produced as messages arrive, and a message is answered Success
// only once Kafka has acknowledged all of them. As with numaflow-go's server,
// ctx should be the same for all batches of a stream, and end with it.
func (s *Sinker) Sink(ctx context.Context, messages <-chan sinksdk.Datum) sinksdk.Responses {
	batch, turn := s.writer.Batch(ctx), s.writer.Ticket()
	for d := range messages {
		s.add(batch, &delivery.Message{ID: d.ID(), Value: d.Value(), Headers: d.Headers(), Turn: turn}, d.SystemMetadata())
	}
	return s.finish(ctx, batch)
}

func (s *Sinker) add(batch *delivery.Batch, m *delivery.Message, metadata tracectx.Metadata) {
	retries := retryCount(metadata)
	if retries > 0 && s.cfg.Observer != nil {
		s.cfg.Observer.Retried()
	}
	m.Retry = retries > 0
	s.trace(m, metadata, retries)
	batch.Add(m)
}

func (s *Sinker) finish(ctx context.Context, batch *delivery.Batch) sinksdk.Responses {
	results := batch.Wait()
	failed := slices.ContainsFunc(results, func(r *Result) bool { return r.Outcome == delivery.Failed })
	if failed || ctx.Err() != nil {
		batch.Unsettled()
	} else {
		batch.Settled()
	}
	responses := make(sinksdk.Responses, len(results))
	for i, r := range results {
		responses[i] = respond(r)
	}
	if s.cfg.Observer != nil {
		s.cfg.Observer.Answered(results)
	}
	s.logForgetting()
	s.conclude(ctx, results)
	return responses
}

// respond never answers Nack, which loses data on older Numaflow and with the
// Kafka source.
func respond(r *delivery.Result) sinksdk.Response {
	switch r.Outcome {
	case delivery.Delivered:
		return sinksdk.ResponseOK(r.ID)
	case delivery.Returned:
		return sinksdk.ResponseFallback(r.ID)
	}
	return sinksdk.ResponseFailure(r.ID, errorText(r.Err))
}

// errorText makes an error safe for protobuf, where invalid UTF-8 would fail a
// response and stop the server.
func errorText(err error) string { return strings.ToValidUTF8(err.Error(), "\uFFFD") }
