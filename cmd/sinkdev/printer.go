package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/tail"
	"github.com/otelsink/otelsink/internal/terminal"
)

// printer owns sinkdev's output. It is safe for concurrent use.
type printer struct {
	out, err io.Writer
	json     bool // standard output is for records alone
	keys     bool // records are shown with their keys
	mu       sync.Mutex
}

// warn writes one line to standard error.
func (p *printer) warn(format string, args ...any) {
	_, _ = fmt.Fprintln(p.err, "sinkdev:", terminal.Safe(fmt.Sprintf(format, args...)))
}

// note writes one line for a person: to standard error under --json.
func (p *printer) note(format string, args ...any) {
	w := p.out
	if p.json {
		w = p.err
	}
	_, _ = fmt.Fprintln(w, terminal.Safe(fmt.Sprintf(format, args...)))
}

// services says where the records and schemas go.
func (p *printer) services(r *rig) {
	embedded := map[bool]string{true: " (embedded)"}
	p.note("broker    %s%s", strings.Join(r.cfg.Kafka.Brokers, ","), embedded[r.embeddedBroker])
	if registry, err := url.Parse(r.cfg.Registry.URL); err == nil && registry.Host != "" {
		registry.User = nil
		p.note("registry  %s%s", registry, embedded[r.embeddedRegistry])
	}
	p.note("format    %s", r.cfg.Output.Format.Name)
}

// outcome prints a message's records, and its causes on standard error. The
// summary lists no more than limit records; --json lists all.
func (p *printer) outcome(r *rig, name string, o outcome, limit int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := bufio.NewWriter(p.out) // keeps the first error for Flush
	spell, shown := record.jsonLine, o.records
	if !p.json {
		spell, shown = record.summaryLine, shown[:min(limit, len(shown))]
		_, _ = fmt.Fprintf(w, "\n%s: %s\n", terminal.Safe(name), tally(o.records, r.cfg.Output.Layout.Packed))
	}
	for _, rec := range shown {
		line, err := spell(rec)
		if err != nil {
			return fmt.Errorf("decoding offset %d of %s[%d]: %w", rec.Offset, rec.Topic, rec.Partition, err)
		}
		_, _ = fmt.Fprintln(w, p.withKey(line, rec.Key))
	}
	if more := len(o.records) - len(shown); more > 0 {
		_, _ = fmt.Fprintf(w, "  and %d more; --json prints them all\n", more)
	}
	err := w.Flush()
	p.rules(r.cfg.RuleNames(), name, o.rules)
	p.findings(name, o.findings)
	for _, cause := range o.causes {
		p.warn("%s: %s", name, cause)
	}
	return err
}

func (rec record) jsonLine() (string, error) { return rec.item.JSON() }

func (rec record) summaryLine() (string, error) { return "  " + rec.item.Line(rec.Record), nil }

// tally counts a message's Kafka records, and their items too if a record holds many.
func tally(records []record, packed bool) string {
	if !packed {
		return tail.Count(len(records), "record")
	}
	distinct := map[*kgo.Record]bool{}
	for _, rec := range records {
		distinct[rec.Record] = true
	}
	return tail.Count(len(records), "item") + " in " + tail.Count(len(distinct), "record")
}

// withKey adds a record's key to its line, if keys are shown.
func (p *printer) withKey(line string, key []byte) string {
	switch {
	case !p.keys:
		return line
	case p.json && key == nil:
		return fmt.Sprintf(`{"key":null,"value":%s}`, line)
	case p.json:
		quoted, _ := json.Marshal(string(key)) // a string cannot fail
		return fmt.Sprintf(`{"key":%s,"value":%s}`, terminal.SafeJSON(string(quoted)), line)
	case key == nil:
		return line + "  no key"
	}
	return fmt.Sprintf("%s  key %q", line, key)
}

// rules tells what each rule did to a payload.
func (p *printer) rules(names []string, file string, counts []otlp.RuleCount) {
	for i, count := range counts {
		line := fmt.Sprintf("rule %s dropped or changed %s", names[i], tail.Count(count.Applied, "item"))
		if count.Failed > 0 {
			line += fmt.Sprintf("; its condition failed on %s", tail.Count(count.Failed, "item"))
		}
		p.warn("%s: %s", file, line)
	}
}

// findings tells of a payload's repairs, and names its first few unknown fields.
func (p *printer) findings(name string, f findings) {
	if f.repairs > 0 {
		p.warn("%s: repaired %s", name, tail.Count(f.repairs, "value"))
	}
	if f.unknown > 0 {
		p.warn("%s: left out %s", name, tail.Count(f.unknown, "unknown field"))
	}
	for _, field := range f.unknownFields {
		p.warn("%s:   %q in %s", name, field.Name, cmp.Or(field.Parent, "the request"))
	}
}
