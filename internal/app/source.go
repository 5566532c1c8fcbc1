package app

import (
	"context"

	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/source"
	"github.com/otelsink/otelsink/internal/telemetry"
)

// RunSource runs the source with its metrics until ctx ends.
func RunSource(ctx context.Context, cfg config.Config) error {
	log := cfg.Logger
	metrics := telemetry.NewSourceMetrics(log)
	cfg.Source.Observe = metrics.Observe
	receiver, err := source.New(cfg.Source)
	if err != nil {
		return err
	}
	metrics.Watch(receiver)
	grpc, http := receiver.Addrs()
	log.Info("source starting", "version", config.Version(), "grpc_addr", grpc, "http_addr", http, "socket_dir", cfg.SocketDir,
		"tls", cfg.Source.TLS != nil, "token_required", cfg.Source.Guard != nil)
	if cfg.MetricsAddr != "" {
		stop := metrics.Serve(cfg.MetricsAddr, log)
		defer stop()
	}
	return receiver.Run(ctx)
}
