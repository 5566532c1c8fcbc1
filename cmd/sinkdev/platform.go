package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/telemetry"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
)

const flushWait = 5 * time.Second

// tracePlatform switches on the stand-in's half of the trace, by the same
// variables as the sink's half.
func (r *rig) tracePlatform(ctx context.Context, environ []string, log *slog.Logger) error {
	// The sink reads the same variables, and warns of any that are wrong.
	tracing := telemetry.TracingFromEnv(config.Getenv(environ), slog.New(slog.DiscardHandler))
	provider, err := tracing.Provider(ctx, "platform", r.exporters...)
	if provider == nil {
		return err
	}
	r.platform.Provider = provider
	r.onClose(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushWait)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			log.Warn("the stand-in's last spans could not be exported", "error", err.Error())
		}
	})
	return nil
}

// write hands the sink a batch whose tracing metadata, added since the files
// were measured, may have taken a message over the limit.
func (r *rig) write(ctx context.Context, batch []numaflowtest.Message) ([]numaflowtest.Result, error) {
	for _, m := range batch {
		if !m.Fits() {
			return nil, errTooLarge
		}
	}
	return r.numaflow.Write(ctx, batch)
}
