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
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/budget"
	"github.com/otelsink/otelsink/internal/conversion"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/ledger"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/registry"
	"github.com/otelsink/otelsink/internal/route"
)

// Defaults for the zero values of Config.
const (
	DefaultTimeout          = 30 * time.Second
	DefaultMaxBufferedBytes = 16 << 20
)

// OnInvalid says what becomes of a payload or item that cannot be written.
type OnInvalid uint8

// The policies.
const (
	// DeadLetter writes it to the dead-letter topic.
	DeadLetter OnInvalid = iota
	// Fallback hands a whole invalid payload back to the caller. That includes one
	// with an unreadable item. Items that are too large or have no topic are still
	// dead-lettered, as their siblings have been written.
	Fallback
	// Drop discards it.
	Drop
)

// Policies names the policies, in their order.
var Policies = []string{"dead-letter", "fallback", "drop"}

// Config configures a Writer.
type Config struct {
	Input    input.Config
	Output   output.Config
	Topics   route.Config
	Kafka    kafka.Config
	Registry registry.Config

	// CopyHeaders names the message headers that go on records, in any case.
	CopyHeaders []string
	// Headers go on every record.
	Headers []kgo.RecordHeader

	OnInvalid OnInvalid
	// Payloads must be set if Input's rules redact.
	Payloads Payloads
	// Timeout is how long a message may wait before its batch is given up on.
	Timeout time.Duration
	// MaxBufferedBytes bounds the records that are waiting for Kafka.
	MaxBufferedBytes int64
	// MemoryLimit is the process's limit in bytes, or 0 if it has none. It gives
	// the defaults of Input's limits on memory.
	MemoryLimit int64
	// Origin is named in dead letters.
	Origin string
	Logger *slog.Logger
}

// TopicSet returns the topics of the signals that are written and of dead letters.
func (c Config) TopicSet() (*route.Set, error) { return c.Topics.Set(c.Input.Signal) }

// A Writer is safe for concurrent use, with a Batch for each goroutine.
type Writer struct {
	cfg       Config
	converter *conversion.Converter
	router    *route.Router
	producer  *kafka.Producer
	// readHeaders are the message headers that decide a payload's signal and
	// where its items go.
	readHeaders []string
	// ruleHeaders are those that the rules' conditions read.
	ruleHeaders []string
	turns       *budget.Turns
	buffer      buffer
	archive     ledger.Archive
}

// New returns a Writer. It does not touch the network.
func New(cfg Config) (*Writer, error) {
	if cfg.redacts() && cfg.Payloads == PayloadsUnset && cfg.OnInvalid != Drop {
		return nil, errPayloadsUnset
	}
	cfg.OnInvalid = cfg.Policy()
	safe := budget.PayloadBytes(cfg.MemoryLimit)
	cfg.Input.MaxPayloadBytes = cmp.Or(cfg.Input.MaxPayloadBytes, safe)
	cfg.Input.MaxScratchBytes = cmp.Or(cfg.Input.MaxScratchBytes, safe)
	converter, err := conversion.New(cfg.Input, cfg.Output)
	if err != nil {
		return nil, err
	}
	cfg.Input, cfg.Output, cfg.Timeout = converter.Input, converter.Output, cmp.Or(cfg.Timeout, DefaultTimeout)
	cfg.Kafka.Logger = cmp.Or(cfg.Kafka.Logger, cfg.Logger)
	cfg.Kafka.MaxRecordBytes = cmp.Or(cfg.Kafka.MaxRecordBytes, cfg.Input.MaxScratchBytes)
	topics, err := cfg.TopicSet()
	if err != nil {
		return nil, err
	}

	var schemas *registry.Registry
	if cfg.Registry.URL != "" && !cfg.Output.Layout.Packed {
		schemas, err = registry.New(cfg.Registry)
	} else if cfg.Output.Format.Framed {
		err = fmt.Errorf("the format %s needs a schema registry URL", cfg.Output.Format.Name)
	}
	if err != nil {
		return nil, err
	}
	producer, err := kafka.New(cfg.Kafka)
	if err != nil {
		return nil, err
	}
	return &Writer{
		cfg: cfg, converter: converter, producer: producer,
		router:      route.NewRouter(topics, cfg.Topics.MaxTopics, cfg.Timeout, producer, schemas, cfg.Output),
		readHeaders: append(topics.Headers(), otlp.SignalHeader),
		ruleHeaders: cfg.ruleHeaders(),
		turns:       budget.New(cfg.MemoryLimit, cfg.Input.MaxScratchBytes),
		buffer:      buffer{limit: cmp.Or(cfg.MaxBufferedBytes, DefaultMaxBufferedBytes)},
	}, nil
}

// Forgotten returns how many messages' progress has been forgotten before they
// settled. Each is written in full if it comes again.
func (w *Writer) Forgotten() int64 { return w.archive.Forgotten() }

// Ticket returns a stream's claim on the memory for large payloads.
func (w *Writer) Ticket() *budget.Ticket { return w.turns.Ticket() }

// BufferedBytes returns the memory held by records that are waiting for Kafka.
func (w *Writer) BufferedBytes() int64 { return w.buffer.inUse() }

// ProbeDeadLetters reports why dead letters could not be written now, or nil.
// It writes and creates nothing.
func (w *Writer) ProbeDeadLetters(ctx context.Context) error {
	_, err := w.producer.Inspect(ctx, w.router.DeadLetter)
	return err
}

// Close waits for outstanding records until ctx ends, and releases everything.
func (w *Writer) Close(ctx context.Context) { w.producer.Close(ctx) }

// ErrTimeout is wrapped into the error of messages that Config.Timeout ended.
var ErrTimeout = errors.New("timed out")

// Timeout returns how long a message may wait.
func (w *Writer) Timeout() time.Duration { return w.cfg.Timeout }
