package main

import (
	"context"
	"errors"
	"os/signal"
	"syscall"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/tail"
)

type tailCommand struct {
	Since  timeFlag `placeholder:"TIME" help:"Read the records written from this time on, and stop: RFC 3339, or an age such as 2h."`
	Until  timeFlag `placeholder:"TIME" help:"Read the records written before this time, and stop."`
	Follow bool     `help:"Go on to new records after --since, --until or --trace."`

	Service       string       `placeholder:"NAME" help:"Only items with this service.name."`
	Trace         tail.TraceID `placeholder:"HEX" help:"Find the stored spans and logs of this trace, and draw its waterfall."`
	AllPartitions bool         `help:"Look for the trace in every partition, as is needed once partitions have been added."`

	JSON bool `name:"json" help:"Print one JSON object an item, and nothing else."`
}

// Validate is called by kong.
func (c *tailCommand) Validate() error {
	if !c.Until.time.IsZero() && !c.Since.time.Before(c.Until.time) {
		return errors.New("--since must be before --until")
	}
	return nil
}

func (c *tailCommand) run(ctx context.Context, p process) error {
	cfg, err := p.settings()
	if err != nil {
		return err
	}
	if c.Trace != nil && cfg.Input.Signal == otlp.Metrics {
		return errors.New("--trace finds spans and logs, but the signal is set to metrics")
	}
	// A reader that has had enough, such as head, is no failure.
	signal.Ignore(syscall.SIGPIPE)
	err = tail.Run(ctx, cfg.Config, tail.Options{
		Filter: tail.Filter{Service: c.Service, Trace: c.Trace}, Signal: cfg.Input.Signal,
		Since: c.Since.time, Until: c.Until.time, Follow: c.Follow, AllPartitions: c.AllPartitions, JSON: c.JSON,
	}, p.stdout, p.stderr)
	switch {
	case errors.Is(err, syscall.EPIPE):
		return nil
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted before the end")
	}
	return err
}
