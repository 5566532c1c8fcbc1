package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/conversion"
	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/route"
	"github.com/otelsink/otelsink/internal/tail"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/pkg/sinker"
)

// rig is a running sink with everything around it.
type rig struct {
	cfg       config.Config
	converter *conversion.Converter
	decoder   *tail.Decoder
	topics    *route.Set
	numaflow  *numaflowtest.Client
	platform  numaflowtest.Platform
	exporters []sdktrace.SpanExporter // get both halves of the trace, beside any OTLP endpoint

	embeddedBroker, embeddedRegistry bool

	mu       sync.Mutex // one message is sent and read back at a time
	cleanups []func()
}

// start brings up the services that the settings lack, then the sink. Call
// close whether or not it succeeds.
func (r *rig) start(ctx context.Context, environ []string, log *slog.Logger) error {
	getenv := config.Getenv(environ)
	if getenv("OTELSINK_BROKERS") == "" {
		broker, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			return fmt.Errorf("starting the embedded broker: %w", err)
		}
		r.onClose(broker.Close)
		environ, r.embeddedBroker = append(environ, "OTELSINK_BROKERS="+broker.ListenAddrs()[0]), true
	}
	format := strings.ToLower(getenv("OTELSINK_FORMAT"))
	framed := slices.ContainsFunc(output.Formats, func(f output.Format) bool { return f.Name == format && f.Framed })
	if framed && getenv("OTELSINK_SCHEMA_REGISTRY_URL") == "" {
		if !r.embeddedBroker {
			return fmt.Errorf("the format %s with --brokers needs --schema-registry-url: "+
				"the embedded registry ends with this run, so nobody could read the records left in your cluster", format)
		}
		environ, r.embeddedRegistry = append(environ, "OTELSINK_SCHEMA_REGISTRY_URL="+r.startRegistry()), true
	}
	dir, err := socketDir()
	if err != nil {
		return fmt.Errorf("making a folder for the socket: %w", err)
	}
	r.onClose(func() { _ = os.RemoveAll(dir) })

	environ = slices.Concat(r.platform.Environ(numaflowtest.SinkVertex), environ, []string{"OTELSINK_SOCKET_DIR=" + dir})
	if err := r.tracePlatform(ctx, environ, log); err != nil {
		return err
	}
	r.cfg, err = config.Load(environ, log)
	if err != nil {
		return err
	}
	r.topics, err = r.cfg.TopicSet()
	if err != nil {
		return err
	}
	r.converter, err = conversion.New(r.cfg.Input, r.cfg.Output)
	if err != nil {
		return err
	}
	r.decoder, err = tail.NewDecoder(r.cfg.Input.Limits, r.cfg.Output, tail.Filter{})
	if err != nil {
		return err
	}
	err = r.withReader(func(reader *kafka.Reader) error {
		_, err := reader.UseLiveBrokers(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot reach Kafka at %s: %w", strings.Join(r.cfg.Kafka.Brokers, ","), err)
	}

	sinkCtx, stopSink := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		stopSink(cmp.Or(sinker.Run(sinkCtx, sinker.Config{Environ: environ, Logger: log, SpanExporters: r.exporters}), errors.New("the sink stopped")))
	})
	r.onClose(func() { stopSink(nil); running.Wait() })

	// Numaflow would resend for hours; someone at a terminal wants the cause.
	r.numaflow, err = numaflowtest.Dial(sinkCtx, dir, numaflowtest.Options{
		ContainerType: r.cfg.ContainerType, HasFallback: r.cfg.OnInvalid == delivery.Fallback, MaxRetries: 1,
	})
	if err != nil {
		return fmt.Errorf("starting the sink: %w", cmp.Or(context.Cause(sinkCtx), err))
	}
	r.onClose(func() { _ = r.numaflow.Close() })
	return nil
}

// socketDir makes a private folder whose path leaves room for a socket's name:
// the whole may be only about 100 bytes long.
func socketDir() (string, error) {
	parent := os.TempDir()
	if len(parent) > 64 {
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "sinkdev")
}

func (r *rig) onClose(f func()) { r.cleanups = append(r.cleanups, f) }

func (r *rig) close() {
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
}
