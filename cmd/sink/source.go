package main

import (
	"context"

	"github.com/otelsink/otelsink/internal/app"
	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/source"
)

type sourceCommand struct{}

func (*sourceCommand) run(ctx context.Context, p process) error {
	log := config.Logger(p.environ, p.stderr)
	cfg, err := config.LoadSource(p.environ, log)
	if err != nil {
		return err
	}
	app.TuneRuntime(config.Getenv(p.environ))
	receiver, err := source.New(cfg.Source)
	if err == nil {
		grpc, http := receiver.Addrs()
		log.Info("source starting", "version", config.Version(), "grpc_addr", grpc, "http_addr", http, "socket_dir", cfg.SocketDir)
		err = receiver.Run(ctx)
	}
	if err != nil {
		log.Error("source failed", "error", err)
		return errReported
	}
	log.Info("source stopped")
	return nil
}
