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
	Since  moment   `placeholder:"TIME" help:"Only letters from this time on: RFC 3339, or an age such as 2h."`
	Until  moment   `placeholder:"TIME" help:"Only letters before this time."`
}

func (s *selection) filter() replay.Filter {
	return replay.Filter{Reasons: s.Reason, Since: s.Since.time, Until: s.Until.time}
}

type moment struct{ time time.Time }

func (m *moment) UnmarshalText(text []byte) error {
	if age, err := time.ParseDuration(string(text)); err == nil && age >= 0 {
		m.time = time.Now().Add(-age)
	} else if m.time, err = time.Parse(time.RFC3339, string(text)); err != nil {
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
