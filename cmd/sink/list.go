package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/replay"
	"github.com/otelsink/otelsink/internal/terminal"
)

type listCommand struct {
	selection
	JSON bool `name:"json" help:"Print one JSON object a line, and no summary."`
}

// A row is one entry as it is listed.
type row struct {
	Time      time.Time `json:"time"`
	Reason    string    `json:"reason,omitempty"`
	Bytes     int       `json:"bytes"`
	State     string    `json:"state"`
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	MessageID string    `json:"message_id"`
	ID        string    `json:"id,omitempty"`
	Signal    string    `json:"signal,omitempty"`
	Topic     string    `json:"topic,omitempty"`
	Layout    string    `json:"layout,omitempty"`
	Format    string    `json:"format,omitempty"`
	JSONNames string    `json:"json_names,omitempty"`
	Origin    string    `json:"origin,omitempty"`
	Error     string    `json:"error,omitempty"`
	Rules     string    `json:"rules,omitempty"`

	Input           string    `json:"input,omitempty"`
	EventTime       time.Time `json:"event_time,omitzero"`
	ContentEncoding string    `json:"content_encoding,omitempty"`
}

// A total sums the entries of one reason.
type total struct{ letters, replayed, discarded, incomplete, bytes int }

func (c *listCommand) run(ctx context.Context, p process) error {
	store, err := openDeadLetters(ctx, p)
	if err != nil {
		return err
	}
	defer store.Close()

	totals := map[string]total{}
	err = store.Each(ctx, c.filter(), func(e *deadletter.Entry) error {
		r := row{
			Time: e.Time.UTC(), Reason: e.Reason, Bytes: e.Size, State: string(e.State), Partition: e.Partition, Offset: e.Offset,
			MessageID: e.MessageID, ID: e.ID, Signal: e.Signal, Topic: e.Topic, Origin: e.Origin, Error: e.Error,
			Layout: e.Output.Layout, Format: e.Output.Format, JSONNames: e.Output.JSONNames,
			Input: e.Input, EventTime: e.EventTime.UTC(), ContentEncoding: e.ContentEncoding, Rules: string(e.Rules),
		}
		reason := terminal.Safe(cmp.Or(e.Reason, "(foreign)"))
		t := totals[reason]
		t.letters++
		t.bytes += e.Size
		switch closed := store.Closed(e); {
		case closed == replay.Discarded:
			r.State = "discarded"
			t.discarded++
		case e.State == deadletter.Incomplete:
			t.incomplete++
		case e.State == deadletter.Foreign:
		case e.Omitted:
			r.State = "omitted"
		case closed == replay.AlreadyReplayed:
			r.State = "replayed"
			t.replayed++
		default:
			r.State = "waiting"
		}
		if c.JSON {
			return r.writeJSON(p.stdout)
		}
		// Fixed widths let each row be printed as it is read.
		const columns = "%-20s  %-17s  %9v  %-10s  %-10s  %-20s  %s\n"
		if len(totals) == 0 {
			_, _ = fmt.Fprintf(p.stdout, columns, "TIME", "REASON", "BYTES", "STATE", "POSITION", "MESSAGE", "ERROR")
		}
		totals[reason] = t
		_, err := fmt.Fprintf(p.stdout, columns, r.Time.Format(time.RFC3339), reason, r.Bytes, r.State, e.Position(), terminal.Safe(r.MessageID), terminal.Safe(r.Error))
		return err
	})
	if err != nil || c.JSON {
		return err
	}
	_, err = io.WriteString(p.stdout, summary(totals))
	return err
}

func (r *row) writeJSON(w io.Writer) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, terminal.SafeJSON(string(line)))
	return err
}

func summary(totals map[string]total) string {
	if len(totals) == 0 {
		return "No dead letters.\n"
	}
	const columns = "%-17s  %8v  %8v  %9v  %10v  %12v\n"
	var out strings.Builder
	fmt.Fprintf(&out, "\n"+columns, "REASON", "COUNT", "REPLAYED", "DISCARDED", "INCOMPLETE", "BYTES")
	for _, reason := range slices.Sorted(maps.Keys(totals)) {
		t := totals[reason]
		fmt.Fprintf(&out, columns, reason, t.letters, t.replayed, t.discarded, t.incomplete, t.bytes)
	}
	return out.String()
}
