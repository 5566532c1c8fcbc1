package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/replay"
	"github.com/otelsink/otelsink/internal/terminal"
)

type replayCommand struct {
	selection
	DryRun   bool          `help:"Show which letters would be sent, and write nothing."`
	Convert  bool          `help:"Also send letters that the sink set aside under another layout, format or JSON spelling, in the current one."`
	RetryFor time.Duration `default:"1m" placeholder:"DURATION" help:"Time to spend in all on retrying failed writes. Default: 1m."`
}

func (c *replayCommand) run(ctx context.Context, p process) error {
	// A closed pipe must not end the process between a write and its marker.
	signal.Ignore(syscall.SIGPIPE)
	store, err := openDeadLetters(ctx, p)
	if err != nil {
		return err
	}
	defer store.Close()

	counts := map[replay.Outcome]int{}
	err = store.Replay(ctx, replay.Options{
		Filter: c.filter(), DryRun: c.DryRun, Convert: c.Convert, RetryFor: c.RetryFor,
		Report: func(e *deadletter.Entry, outcome replay.Outcome, cause string) {
			counts[outcome]++
			if outcome == replay.AlreadyReplayed || outcome == replay.Discarded {
				return
			}
			line := fmt.Sprintf("%-15s  %-10s  %-17s  %s  %s", outcome, e.Position(), e.Reason, e.MessageID, cause)
			_, _ = fmt.Fprintln(p.stdout, terminal.Safe(strings.TrimRight(line, " ")))
		},
	})
	var totals []string
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		totals = append(totals, fmt.Sprintf("%d %s", counts[outcome], outcome))
	}
	if err == nil || len(totals) > 0 {
		_, _ = fmt.Fprintln(p.stdout, cmp.Or(strings.Join(totals, ", "), "No dead letters")+".")
	}
	if left := counts[replay.Failed] + counts[replay.PartlyReplayed] + counts[replay.Incomplete]; err == nil && left > 0 {
		err = fmt.Errorf("%d of the letters could not be delivered in full", left)
	}
	if n := counts[replay.Mismatched]; n > 0 {
		err = errors.Join(err, fmt.Errorf("%d of the letters were not sent, as their topics may hold another kind of record "+
			"(fix: give the sink's --layout, --format and --json-names, or --convert to write them in the current ones)", n))
	}
	if n := counts[replay.RulesOwed]; n > 0 {
		err = errors.Join(err, fmt.Errorf("%d of the letters were not sent, as they have not passed the sink's rules "+
			"(fix: give the sink's --rules-file or --rules)", n))
	}
	return err
}
