package main

import (
	"context"
	"fmt"
	"text/tabwriter"

	"github.com/otelsink/otelsink/internal/check"
	"github.com/otelsink/otelsink/internal/terminal"
)

type checkCommand struct{}

func (*checkCommand) run(ctx context.Context, p process) error {
	cfg, err := p.settings()
	if err != nil {
		return err
	}
	results, err := check.Run(ctx, cfg.Config)
	if err != nil {
		return err
	}
	var verdict error
	table := tabwriter.NewWriter(p.stdout, 0, 0, 2, ' ', 0)
	for _, r := range results {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", r.Status, terminal.Safe(r.Name), terminal.Safe(r.Detail)) // Flush reports
		if r.Status == check.Failed {
			verdict = errReported
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return verdict
}
