package main

import (
	"context"

	"github.com/otelsink/otelsink/internal/app"
	"github.com/otelsink/otelsink/internal/config"
)

type sourceCommand struct{}

func (*sourceCommand) run(ctx context.Context, p process) error {
	log := config.Logger(p.environ, p.stderr)
	cfg, err := config.LoadSource(p.environ, log)
	if err != nil {
		return err
	}
	app.TuneRuntime(config.Getenv(p.environ))
	err = app.RunSource(ctx, cfg)
	if err != nil {
		log.Error("source failed", "error", err)
		return errReported
	}
	log.Info("source stopped")
	return nil
}
