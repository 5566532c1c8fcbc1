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

	"github.com/otelsink/otelsink/internal/app"
	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/numaflowtest"
	"github.com/otelsink/otelsink/internal/topic"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/sinker"
)

// rig is a running sink with everything around it.
type rig struct {
	cfg       sinker.Config
	converter *convert.Converter
	topics    topic.Set
	kafka     reader
	numaflow  *numaflowtest.Client
	platform  numaflowtest.Platform
	exporters []sdktrace.SpanExporter // get both halves of the trace, beside any OTLP endpoint

	embeddedBroker, embeddedRegistry bool

	mu       sync.Mutex // one message is sent and read back at a time
	cleanups []func()
}

// start brings up the services that the settings lack, then the sink. Call
// close whether or not it succeeds.
func (r *rig) start(ctx context.Context, s *config.Settings, environ []string, log *slog.Logger) error {
	if len(s.Brokers) == 0 {
		broker, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			return fmt.Errorf("starting the embedded broker: %w", err)
		}
		r.onClose(broker.Close)
		s.Brokers, r.embeddedBroker = broker.ListenAddrs(), true
	}
	if format, _ := convert.ParseFormat(strings.ToLower(s.Format)); format.Framed() && s.SchemaRegistryURL == "" {
		if !r.embeddedBroker {
			return fmt.Errorf("the format %s with --brokers needs --schema-registry-url: "+
				"the embedded registry ends with this run, so nobody could read the records left in your cluster", strings.ToLower(s.Format))
		}
		s.SchemaRegistryURL, r.embeddedRegistry = r.startRegistry(), true
	}
	dir, err := socketDir()
	if err != nil {
		return fmt.Errorf("making a folder for the socket: %w", err)
	}
	r.onClose(func() { _ = os.RemoveAll(dir) })
	s.SocketDir = dir

	environ = append(r.platform.Environ(numaflowtest.SinkVertex), environ...)
	if err := r.tracePlatform(ctx, environ, log); err != nil {
		return err
	}
	if r.cfg, err = s.Sinker(environ, log); err != nil {
		return err
	}
	if r.topics, err = r.cfg.Delivery().Topics(); err != nil {
		return err
	}
	r.converter = convert.New(r.cfg.Convert)
	r.kafka = reader{cfg: r.cfg.Kafka, timeout: r.cfg.Timeout}
	if err := r.kafka.ping(ctx); err != nil {
		return err
	}

	sinkCtx, stopSink := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		stopSink(cmp.Or(app.Run(sinkCtx, s, environ, log, r.exporters...), errors.New("the sink stopped")))
	})
	r.onClose(func() { stopSink(nil); running.Wait() })

	// Numaflow would resend for hours; someone at a terminal wants the cause.
	r.numaflow, err = numaflowtest.Dial(sinkCtx, dir, numaflowtest.Options{
		ContainerType: r.cfg.ContainerType, HasFallback: r.cfg.OnInvalid == sinker.Fallback, MaxRetries: 1,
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
