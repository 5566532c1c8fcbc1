// Package sdkexport writes the OpenTelemetry Go SDK's data as OTLP bytes and
// delivers them to Kafka, for the public exporters and for the sink's own spans.
package sdkexport

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"sync"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
)

// Package exporter makes these errors public, and says when each is returned.
var (
	ErrShutdown = errors.New("the exporter is shut down")
	ErrDropped  = errors.New("dropped")
)

const maxBufferedBytes = 4 << 20

// An Exporter delivers one signal. It is safe for concurrent use.
type Exporter struct {
	signal      otlp.Signal
	writer      *delivery.Writer
	errShutdown error

	mu      sync.Mutex
	closed  bool
	lastID  uint64
	running map[uint64]runningExport
}

type runningExport struct {
	done   chan struct{}
	cancel context.CancelCauseFunc
}

// New replaces what cfg says of input with what suits an exporter, and does not
// touch the network. Exports after Shutdown return errShutdown.
func New(signal otlp.Signal, errShutdown error, cfg delivery.Config) (*Exporter, error) {
	// The items are in the caller's memory already, and need no decompression. They
	// pass no rules: the sink's own spans hold nothing that has not.
	cfg.Input = input.Config{Limits: otlp.Limits{Signal: signal, MaxPayloadBytes: otlp.LargestPayload, MaxItems: math.MaxInt32}}
	cfg.Output.MaxBytes = 0
	cfg.OnInvalid, cfg.MaxBufferedBytes = delivery.Drop, maxBufferedBytes
	writer, err := delivery.New(cfg)
	if err != nil {
		return nil, fmt.Errorf("%s exporter: %w", signal, err)
	}
	return &Exporter{signal: signal, writer: writer, errShutdown: errShutdown, running: map[uint64]runningExport{}}, nil
}

// ExportSpans makes an Exporter of traces the SDK's SpanExporter.
func (c *Exporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	return c.Export(ctx, func(e *Encoder) { e.Spans(spans) })
}

// Export delivers the payload that encode writes.
func (c *Exporter) Export(ctx context.Context, encode func(*Encoder)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	id, end, err := c.begin(cancel)
	if err != nil {
		return err
	}
	defer end()
	if err := ctx.Err(); err != nil {
		return err
	}
	e := NewEncoder()
	defer e.Release()
	encode(e)
	if err := errors.Join(c.deliver(ctx, id, e), e.leftOut()); err != nil {
		return fmt.Errorf("export %s to Kafka: %w", c.signal, err)
	}
	return nil
}

// begin makes an export known to Flush and Shutdown until end is called.
func (c *Exporter) begin(cancel context.CancelCauseFunc) (messageID string, end func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return "", nil, c.errShutdown
	}
	c.lastID++
	id, done := c.lastID, make(chan struct{})
	c.running[id] = runningExport{done, cancel}
	return strconv.FormatUint(id, 10), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.running, id)
		close(done)
	}, nil
}

// Flush waits for the exports under way.
func (c *Exporter) Flush(ctx context.Context) error {
	c.mu.Lock()
	closed, running := c.closed, maps.Clone(c.running)
	c.mu.Unlock()
	if closed {
		return nil
	}
	return await(ctx, running)
}

// Shutdown refuses further exports, waits for records and closes the connections.
func (c *Exporter) Shutdown(ctx context.Context) error {
	c.mu.Lock()
	closed, running := c.closed, maps.Clone(c.running)
	c.closed = true
	c.mu.Unlock()
	if closed {
		return nil
	}
	// The producer never gives up on the records of an export that timed out,
	// so a context without a deadline needs one.
	limited, cancel := context.WithTimeout(ctx, c.writer.Timeout())
	defer cancel()
	if await(limited, running) != nil {
		for _, export := range running {
			export.cancel(c.errShutdown)
		}
	}
	c.writer.Close(limited)
	return limited.Err()
}

func await(ctx context.Context, running map[uint64]runningExport) error {
	for _, export := range running {
		select {
		case <-export.done:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
