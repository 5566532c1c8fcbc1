package main

import (
	"context"
	"fmt"
	"time"

	"github.com/otelsink/otelsink/internal/replay"
)

type deadLettersCommand struct {
	List   listCommand   `cmd:"" help:"Show dead letters, with a summary by reason."`
	Replay replayCommand `cmd:"" help:"Send dead letters through the current settings again."`
}

// selection is the flags that choose letters.
type selection struct {
	Reason []string `placeholder:"REASON" help:"Only letters with one of these reasons, comma-separated."`
	Since  timeFlag `placeholder:"TIME" help:"Only letters from this time on: RFC 3339, or an age such as 2h."`
	Until  timeFlag `placeholder:"TIME" help:"Only letters before this time."`
}

func (s *selection) filter() replay.Filter {
	return replay.Filter{Reasons: s.Reason, Since: s.Since.time, Until: s.Until.time}
}

// A timeFlag is a time that is given in RFC 3339 or as an age.
type timeFlag struct{ time time.Time }

func (f *timeFlag) UnmarshalText(text []byte) error {
	age, err := time.ParseDuration(string(text))
	if err == nil && age >= 0 {
		f.time = time.Now().Add(-age)
		return nil
	}
	f.time, err = time.Parse(time.RFC3339, string(text))
	if err != nil {
		return fmt.Errorf("%q is not allowed; use a time such as 2026-03-01T12:00:00Z or an age such as 2h", text)
	}
	return nil
}

func openDeadLetters(ctx context.Context, p process) (*replay.Store, error) {
	cfg, err := p.settings()
	if err != nil {
		return nil, err
	}
	return replay.Open(ctx, cfg.Config)
}
