// Package delivery takes payloads all the way to Kafka's acknowledgement: it
// converts them, routes and sizes their records, sets aside what cannot be
// written, and remembers how far a failed message got. The sink, the exporters
// and the replay of dead letters all write through it.
package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/budget"
	"github.com/otelsink/otelsink/internal/registry"
	"github.com/otelsink/otelsink/internal/topic"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/producer"
)

// Defaults for the zero values of Config.
const (
	DefaultTracesTopic      = "otel-traces"
	DefaultMetricsTopic     = "otel-metrics"
	DefaultLogsTopic        = "otel-logs"
	DefaultDeadLetterTopic  = "otel-dead-letter"
	DefaultTimeout          = 30 * time.Second
	DefaultMaxBufferedBytes = 16 << 20
	DefaultMaxTopics        = 256
)

// OnInvalid says what becomes of a payload or item that cannot be written.
type OnInvalid uint8

// The policies.
const (
	// DeadLetter writes it to the dead-letter topic.
	DeadLetter OnInvalid = iota
	// Fallback hands a whole invalid payload back to the caller. Single items
	// are still dead-lettered, as their siblings have been written.
	Fallback
	// Drop discards it.
	Drop
)

// Config configures a Writer.
type Config struct {
	Convert  convert.Options
	Kafka    producer.Config
	Registry registry.Config

	// The signals' topics may be templates.
	TracesTopic, MetricsTopic, LogsTopic, DeadLetterTopic string
	// MaxTopics caps the topics that templates name, apart from their defaults.
	MaxTopics int
	// OwnSpans counts the traces topic among the topics even if another signal
	// is pinned, since the process writes its own spans there.
	OwnSpans bool
	// CopyHeaders names the message headers that go on records, in any case.
	CopyHeaders []string
	// Headers go on every record.
	Headers []kgo.RecordHeader

	OnInvalid OnInvalid
	// Timeout is how long a message may wait before its batch is given up on.
	Timeout time.Duration
	// MaxBufferedBytes bounds the records that are waiting for Kafka.
	MaxBufferedBytes int64
	// MemoryLimit is the process's limit in bytes, or 0 if it has none. It gives
	// the defaults of Convert's limits on memory.
	MemoryLimit int64
	// Origin is named in dead letters.
	Origin string
	Logger *slog.Logger
}

// Topics returns the topics of the signals that are written and of dead letters.
func (c Config) Topics() (topic.Set, error) {
	set := topic.Set{Templates: map[convert.Signal]*topic.Template{}, DeadLetter: cmp.Or(c.DeadLetterTopic, DefaultDeadLetterTopic)}
	for signal, text := range map[convert.Signal]string{
		convert.Traces:  cmp.Or(c.TracesTopic, DefaultTracesTopic),
		convert.Metrics: cmp.Or(c.MetricsTopic, DefaultMetricsTopic),
		convert.Logs:    cmp.Or(c.LogsTopic, DefaultLogsTopic),
	} {
		if c.Convert.Signal != convert.Auto && c.Convert.Signal != signal && (signal != convert.Traces || !c.OwnSpans) {
			continue
		}
		template, err := topic.Parse(text)
		if err != nil {
			return set, fmt.Errorf("the topic for %s, %q: %w", signal, text, err)
		}
		set.Templates[signal] = template
	}
	return set, nil
}

// A Writer is safe for concurrent use, with a Batch for each goroutine.
type Writer struct {
	cfg    Config
	topics topic.Set
	// routingHeaders are the message headers that decide where items go.
	routingHeaders []string
	tenants        *tenants // nil unless some topic is a template
	converter      *convert.Converter
	producer       *producer.Producer
	registry       *registry.Registry // nil without one
	prefixes       sync.Map           // routeKey to the registry's prefix
	turns          *budget.Turns
	buffer         buffer
	memory         memory
}

// New returns a Writer. It does not touch the network.
func New(cfg Config) (*Writer, error) {
	cfg.DeadLetterTopic = cmp.Or(cfg.DeadLetterTopic, DefaultDeadLetterTopic)
	cfg.Timeout = cmp.Or(cfg.Timeout, DefaultTimeout)
	cfg.Kafka.Logger = cmp.Or(cfg.Kafka.Logger, cfg.Logger)
	safe := budget.PayloadBytes(cfg.MemoryLimit)
	cfg.Convert.MaxPayloadBytes = cmp.Or(cfg.Convert.MaxPayloadBytes, safe)
	cfg.Convert.MaxScratchBytes = max(cmp.Or(cfg.Convert.MaxScratchBytes, safe), cfg.Convert.MaxPayloadBytes)
	cfg.Kafka.MaxRecordBytes = cmp.Or(cfg.Kafka.MaxRecordBytes, cfg.Convert.MaxScratchBytes)
	topics, err := cfg.Topics()
	if err = cmp.Or(err, cfg.Convert.Check()); err != nil {
		return nil, err
	}
	w := &Writer{cfg: cfg, converter: convert.New(cfg.Convert), topics: topics, routingHeaders: append(topics.Headers(), convert.SignalHeader)}
	for _, template := range topics.Templates {
		if !template.Fixed() {
			w.tenants = &tenants{
				limit: cmp.Or(cfg.MaxTopics, DefaultMaxTopics), grace: min(cfg.Timeout, longestGrace),
				admitted: map[string]bool{}, failing: map[routeKey]outage{},
			}
		}
	}
	w.turns = budget.New(cfg.MemoryLimit, cfg.Convert.MaxScratchBytes)
	w.buffer.limit = cmp.Or(cfg.MaxBufferedBytes, DefaultMaxBufferedBytes)

	if cfg.Registry.URL != "" {
		if w.registry, err = registry.New(cfg.Registry); err != nil {
			return nil, err
		}
	} else if cfg.Convert.Format.Framed() {
		return nil, fmt.Errorf("the format %s needs a schema registry URL", cfg.Convert.Format)
	}
	if w.producer, err = producer.New(cfg.Kafka); err != nil {
		return nil, err
	}
	return w, nil
}

// Ticket returns a stream's claim on the memory for large payloads.
func (w *Writer) Ticket() *budget.Ticket { return w.turns.Ticket() }

// BufferedBytes returns the memory held by records that are waiting for Kafka.
func (w *Writer) BufferedBytes() int64 { return w.buffer.inUse() }

// ProbeDeadLetters reports why dead letters could not be written now, or nil.
// It writes and creates nothing.
func (w *Writer) ProbeDeadLetters(ctx context.Context) error {
	_, err := w.producer.Inspect(ctx, w.cfg.DeadLetterTopic)
	return err
}

// Close waits for outstanding records until ctx ends, and releases everything.
func (w *Writer) Close(ctx context.Context) { w.producer.Close(ctx) }

// ErrTimeout is wrapped into the error of messages that Config.Timeout ended.
var ErrTimeout = errors.New("timed out")

// Timeout returns how long a message may wait.
func (w *Writer) Timeout() time.Duration { return w.cfg.Timeout }
