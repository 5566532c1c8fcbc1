// Package sinker is the Numaflow user-defined sink: it delivers each message
// and decides its response.
package sinker

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sinksdk "github.com/numaproj/numaflow-go/pkg/sinker"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/otelsink/otelsink/internal/app"
	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/telemetry"
	"github.com/otelsink/otelsink/pkg/tracectx"
)

// Config configures a Sinker.
type Config struct {
	// Environ is NAME=value pairs, as os.Environ gives them: the OTELSINK_* settings,
	// of which only OTELSINK_BROKERS is required, and any NUMAFLOW_* and OTEL_*
	// variables. The last of a name counts.
	Environ []string
	// KafkaOptions are applied to the Kafka clients after those that the settings give.
	KafkaOptions []kgo.Opt
	// SpanExporters get the sink's own spans, beside any endpoint that Environ names.
	SpanExporters []sdktrace.SpanExporter
	// Logger defaults to discarding.
	Logger *slog.Logger
}

// A Sinker implements numaflow-go's Sinker. It is safe for concurrent use.
type Sinker struct {
	cfg    config.Config
	app    *app.App
	tracer *tracectx.Tracer
	log    *telemetry.ThrottledLog

	pace                delivery.Pace
	failing             atomic.Bool
	forgottenLogged     atomic.Int64
	deadLettersWritable atomic.Bool

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Run builds a sink, serves it until ctx ends and closes it. It returns nil after
// such a stop, and an error for wrong settings or a server that stopped by itself.
func Run(ctx context.Context, c Config) error {
	s, err := New(c)
	if err != nil {
		return err
	}
	log := s.cfg.Logger
	log.Info("sink starting", "version", config.Version(), "brokers", s.cfg.Kafka.Brokers,
		"format", s.cfg.Output.Format.Name, "socket_dir", s.cfg.SocketDir)
	if s.cfg.MetricsAddr != "" {
		defer s.app.Metrics.Serve(s.cfg.MetricsAddr, log)()
	}
	err = s.Serve(ctx)
	s.Close(context.WithoutCancel(ctx))
	log.Info("sink stopped")
	return err
}

// New returns a Sinker without waiting for the network. Close it after use.
func New(c Config) (*Sinker, error) {
	cfg, err := config.Load(c.Environ, cmp.Or(c.Logger, slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, err
	}
	cfg.Kafka.Options = append(cfg.Kafka.Options, c.KafkaOptions...)
	if secondary := filePrefixes[cfg.ContainerType] != ""; secondary && cfg.OnInvalid == delivery.Fallback {
		cfg.OnInvalid = delivery.DeadLetter // a Fallback from there would stop Numaflow
	}
	getenv := config.Getenv(c.Environ)
	parts, err := app.New(cfg.Config, getenv, c.SpanExporters)
	if err != nil {
		return nil, err
	}
	tracing := tracectx.Config{ParentBased: parts.ParentBased, Operation: "sink.process", Identity: tracectx.IdentityFromEnv(getenv)}
	if parts.IgnoreW3C {
		tracing.IgnoredHeaders |= tracectx.W3C
	}
	if parts.IgnoreB3 {
		tracing.IgnoredHeaders |= tracectx.B3
	}
	if parts.Tracer != nil {
		tracing.Provider = parts.Tracer
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Sinker{cfg: cfg, app: parts, tracer: tracectx.New(tracing), log: &telemetry.ThrottledLog{Logger: cfg.Logger}, stop: stop}
	parts.Metrics.Watch(parts.Writer)
	if cfg.OnInvalid != delivery.Drop {
		parts.Metrics.WatchDeadLetters(s.deadLettersWritable.Load)
		s.background.Go(func() { s.probeDeadLetters(ctx) })
	}
	return s, nil
}

// Close waits for outstanding records, for 5 s or until ctx ends, and releases everything.
func (s *Sinker) Close(ctx context.Context) {
	s.stop()
	s.app.Close(ctx)
	s.background.Wait()
}

// Metrics returns the sink's Prometheus metrics, which Run serves by itself.
func (s *Sinker) Metrics() prometheus.Gatherer { return s.app.Metrics.Registry }

// Sink writes one batch and returns exactly one response for each message.
// Records are produced as messages arrive, and a message is answered Success
// only once Kafka has acknowledged all of them. As with numaflow-go's server,
// ctx should be the same for all batches of a stream, and end with it.
func (s *Sinker) Sink(ctx context.Context, messages <-chan sinksdk.Datum) sinksdk.Responses {
	batch, turn := s.app.Writer.Batch(ctx), s.app.Writer.Ticket()
	for d := range messages {
		s.add(batch, &delivery.Message{ID: d.ID(), Value: d.Value(), Headers: d.Headers(), EventTime: d.EventTime(), Turn: turn}, d.SystemMetadata())
	}
	return s.finish(ctx, batch)
}

func (s *Sinker) add(batch *delivery.Batch, m *delivery.Message, metadata tracectx.Metadata) {
	retries := retryCount(metadata)
	if retries > 0 {
		s.app.Metrics.Retried()
	}
	m.Retry = retries > 0
	// A missing event time arrives as 1970, and OTLP has no room for one before that or after 2262.
	if !m.EventTime.After(time.Unix(0, 0)) || m.EventTime.After(time.Unix(0, math.MaxInt64)) {
		m.EventTime = time.Time{}
	}
	s.trace(m, metadata, retries)
	batch.Add(m)
}

func (s *Sinker) finish(ctx context.Context, batch *delivery.Batch) sinksdk.Responses {
	results := batch.Wait()
	failed := slices.ContainsFunc(results, func(r *delivery.Result) bool { return r.Outcome == delivery.Failed })
	if failed || ctx.Err() != nil {
		batch.Unsettled()
	} else {
		batch.Settled()
	}
	responses := make(sinksdk.Responses, len(results))
	for i, r := range results {
		responses[i] = respond(r)
	}
	s.app.Metrics.Answered(results)
	s.logForgetting()
	s.logResults(results)
	// Numaflow resends a failed message after a millisecond, and gives up after 65,535 tries.
	s.pace.After(ctx, results, s.cfg.Timeout)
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
