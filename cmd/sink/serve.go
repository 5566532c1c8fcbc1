package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"

	"github.com/otelsink/otelsink/internal/app"
	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/pkg/sinker"
)

// sdkVerbosity puts all but the SDK's errors below the debug level.
const sdkVerbosity = 8

type serveCommand struct{}

func (*serveCommand) run(ctx context.Context, p process) error {
	log := config.Logger(p.environ, p.stderr)
	// OpenTelemetry's SDK reports through both of these.
	otel.SetLogger(logr.FromSlogHandler(log.Handler()).V(sdkVerbosity))
	slog.SetDefault(log)
	app.TuneRuntime(config.Getenv(p.environ))

	err := sinker.Run(ctx, sinker.Config{Environ: p.environ, Logger: log})
	if err == nil || errors.As(err, new(config.Problems)) {
		return err
	}
	log.Error("sink failed", "error", err)
	return errReported
}
