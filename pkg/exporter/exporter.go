// Package exporter provides OpenTelemetry Go SDK exporters that write one Kafka
// record per span, metric or log: the records that the sink writes, without
// Numaflow.
//
// An export blocks until Kafka has acknowledged it, or returns the cause. An
// item that cannot be written is reported in the error, and its siblings are
// written. No environment variable is read.
package exporter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"sync"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
)

// ErrShutdown is wrapped into the error of an export that comes after Shutdown,
// or that Shutdown cut short. For metrics and logs, so is the SDK's own
// ErrExporterShutdown.
var ErrShutdown = errors.New("the exporter is shut down")

// ErrDropped is wrapped into the error of an export with items that can never
// be written, such as one too large for the topic.
var ErrDropped = errors.New("dropped")

// core is what the three exporters share: an export's life, and their own.
type core struct {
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

func newCore(signal otlp.Signal, errShutdown error, opts []Option) (*core, error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, fmt.Errorf("%s exporter: %w", signal, err)
	}
	return coreFor(signal, errShutdown, cfg)
}

// coreFor replaces what cfg says of input with what suits an exporter.
func coreFor(signal otlp.Signal, errShutdown error, cfg delivery.Config) (*core, error) {
	// The items are in the caller's memory already, and need no decompression.
	cfg.Input = input.Config{Limits: otlp.Limits{Signal: signal, MaxPayloadBytes: otlp.LargestPayload, MaxItems: math.MaxInt32}}
	cfg.Output.MaxBytes = 0
	cfg.OnInvalid, cfg.MaxBufferedBytes = delivery.Drop, maxBufferedBytes
	writer, err := delivery.New(cfg)
	if err != nil {
		return nil, fmt.Errorf("%s exporter: %w", signal, err)
	}
	return &core{signal: signal, writer: writer, errShutdown: errShutdown, running: map[uint64]runningExport{}}, nil
}

// export delivers the payload that encode writes.
func (c *core) export(ctx context.Context, encode func(*encoder)) error {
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
	e := newEncoder()
	defer e.release()
	encode(e)
	if err := errors.Join(c.deliver(ctx, id, e), e.leftOut()); err != nil {
		return fmt.Errorf("export %s to Kafka: %w", c.signal, err)
	}
	return nil
}

// begin makes an export known to flush and shutdown until end is called.
func (c *core) begin(cancel context.CancelCauseFunc) (messageID string, end func(), err error) {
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

func (c *core) flush(ctx context.Context) error {
	c.mu.Lock()
	closed, running := c.closed, maps.Clone(c.running)
	c.mu.Unlock()
	if closed {
		return nil
	}
	return await(ctx, running)
}

func (c *core) shutdown(ctx context.Context) error {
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
