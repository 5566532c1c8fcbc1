package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/otelsink/otelsink/internal/replay"
)

type deadLettersCommand struct {
	List    listCommand    `cmd:"" help:"List dead letters, with a summary by reason."`
	Show    showCommand    `cmd:"" help:"Print the bytes of one dead letter. They are escaped on a terminal."`
	Replay  replayCommand  `cmd:"" help:"Send dead letters through the current settings again."`
	Discard discardCommand `cmd:"" help:"Close dead letters, so that no replay sends them."`
}

// selection is the flags that choose letters.
type selection struct {
	Reason []string `placeholder:"REASON" help:"Only letters with one of these reasons, comma-separated."`
	Since  timeFlag `placeholder:"TIME" help:"Only letters from this time on: RFC 3339, or an age such as 2h."`
	Until  timeFlag `placeholder:"TIME" help:"Only letters before this time."`

	Position []positionFlag `placeholder:"PARTITION/OFFSET" help:"Only the letters at these positions, as list shows them, comma-separated."`
}

func (s *selection) filter() replay.Filter {
	f := replay.Filter{Reasons: s.Reason, Since: s.Since.time, Until: s.Until.time}
	for _, p := range s.Position {
		f.Positions = append(f.Positions, replay.Position(p))
	}
	return f
}

// require refuses a command line that chooses no letters.
func (s *selection) require() error {
	if len(s.Reason) == 0 && len(s.Position) == 0 && s.Since.time.IsZero() && s.Until.time.IsZero() {
		return errors.New("choose letters with --position, --reason, --since or --until")
	}
	return nil
}

// A positionFlag is a position that is given as PARTITION/OFFSET.
type positionFlag replay.Position

func (f *positionFlag) UnmarshalText(text []byte) error {
	before, after, _ := strings.Cut(string(text), "/")
	partition, badPartition := strconv.ParseUint(before, 10, 31)
	offset, badOffset := strconv.ParseUint(after, 10, 63)
	if badPartition != nil || badOffset != nil {
		return fmt.Errorf("%q is not allowed; use a position such as 0/17", text)
	}
	f.Partition, f.Offset = int32(partition), int64(offset)
	return nil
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
