// Package app assembles what a running sink needs from its settings: the writer,
// and its own traces and metrics.
package app

import (
	"context"
	"log/slog"
	"slices"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/sdkexport"
	"github.com/otelsink/otelsink/internal/telemetry"
)

// An App is the parts of one sink. They are safe for concurrent use.
type App struct {
	Writer  *delivery.Writer
	Metrics *telemetry.Metrics
	// Tracer is nil if spans would go nowhere.
	Tracer *sdktrace.TracerProvider
	// ParentBased says that Tracer never samples under an unsampled parent.
	ParentBased bool
	// IgnoreW3C and IgnoreB3 say which headers OTEL_PROPAGATORS leaves out.
	IgnoreW3C, IgnoreB3 bool
	log                 *slog.Logger
}

// New does not wait for the network. The sink's spans go to the given exporters
// as well as where the settings and the OTEL_* variables say.
func New(cfg delivery.Config, getenv func(string) string, spans []sdktrace.SpanExporter) (*App, error) {
	tracing := telemetry.TracingFromEnv(getenv, cfg.Logger)
	if cfg.Topics.OwnSpans && !tracing.Disabled {
		toKafka, err := sdkexport.New(otlp.Traces, sdkexport.ErrShutdown, cfg)
		if err != nil {
			return nil, err
		}
		spans = append(slices.Clip(spans), toKafka)
	}
	a := &App{Metrics: telemetry.NewMetrics(config.Version(), cfg.RuleNames()), ParentBased: tracing.ParentBased, log: cfg.Logger}
	a.IgnoreW3C, a.IgnoreB3 = tracing.IgnoreW3C, tracing.IgnoreB3
	var err error
	a.Tracer, err = tracing.Provider(context.Background(), "otelsink", spans...)
	if err != nil {
		return nil, err
	}
	a.Writer, err = delivery.New(cfg)
	if err != nil {
		a.flushSpans(context.Background())
		return nil, err
	}
	return a, nil
}

// closeTimeout fits twice, for records and for spans, in what Kubernetes' default
// grace period of 30 s leaves after the 15 s for which the server waits on Numaflow.
const closeTimeout = 5 * time.Second

// Close waits for outstanding records and then for spans, each for a few seconds
// or until ctx ends, and releases everything.
func (a *App) Close(ctx context.Context) {
	closing, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	a.Writer.Close(closing)
	a.flushSpans(ctx)
}

func (a *App) flushSpans(ctx context.Context) {
	if a.Tracer == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	if err := a.Tracer.Shutdown(ctx); err != nil {
		a.log.Warn("the last spans could not be exported", "error", err.Error())
	}
}
