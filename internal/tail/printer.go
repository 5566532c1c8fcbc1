package tail

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/terminal"
)

const (
	progressInterval = 2 * time.Second
	warningInterval  = 10 * time.Second
	timeLayout       = "2006-01-02T15:04:05.000Z"
)

// A printer owns the output of a run.
type printer struct {
	options *Options
	out     *bufio.Writer
	err     error // of writing to out
	notes   io.Writer

	items     int
	waterfall Waterfall

	lastProgress time.Time
	warned       map[string]bool // since lastReset
	lastReset    time.Time
}

func newPrinter(o *Options, out, notes io.Writer) *printer {
	return &printer{options: o, out: bufio.NewWriterSize(out, 64<<10), notes: notes, lastProgress: time.Now()}
}

func (p *printer) println(text string) { _, p.err = fmt.Fprintln(p.out, text) }

func (p *printer) flush() error {
	p.err = p.out.Flush()
	return p.err
}

func (p *printer) item(in *kgo.Record, it *Item) {
	p.items++
	if p.options.JSON {
		text, err := it.JSON()
		if err != nil {
			p.undecoded(in, errors.New("it has no spelling in JSON"))
			return
		}
		p.println(text)
		return
	}
	p.println(stamped(in, it.Line(in)))
	if p.options.Trace == nil {
		return
	}
	if span, ok := it.span(); ok {
		p.waterfall.Add(span)
	}
}

// undecoded tells of a record that cannot be read: among the items, unless they are JSON.
func (p *printer) undecoded(in *kgo.Record, cause error) {
	text := line(in, fmt.Sprintf("cannot decode %s: %v", Count(len(in.Value), "byte"), cause))
	if p.options.JSON {
		p.note(text)
		return
	}
	p.println(stamped(in, text))
}

func stamped(in *kgo.Record, text string) string {
	return in.Timestamp.UTC().Format(timeLayout) + "  " + text
}

func (p *printer) note(text string) {
	_ = p.flush() // p.err keeps a failure
	_, _ = fmt.Fprintln(p.notes, "sink:", terminal.Safe(text))
}

// warn tells of a failure, if there is one and it has not just been told.
func (p *printer) warn(err error) {
	if err == nil || errors.Is(err, context.Canceled) {
		return
	}
	if time.Since(p.lastReset) > warningInterval {
		p.warned, p.lastReset = map[string]bool{}, time.Now()
	}
	if !p.warned[err.Error()] {
		p.warned[err.Error()] = true
		p.note(err.Error())
	}
}

func (p *printer) progress(done, total int64) {
	if time.Since(p.lastProgress) < progressInterval {
		return
	}
	p.note(fmt.Sprintf("scanned %d of %d records (%d%%), found %s", done, total, done*100/total, Count(p.items, "item")))
	p.lastProgress = time.Now()
}

func (p *printer) scanned() {
	if p.items == 0 {
		p.note("no stored item matches")
	}
}

// finish draws the waterfall, if there is one, and writes what is buffered.
func (p *printer) finish() error {
	lines := p.waterfall.Lines()
	if len(lines) > 0 {
		p.println(fmt.Sprintf("\nTrace %s:", p.options.Trace))
	}
	for _, text := range lines {
		p.println(text)
	}
	return p.flush()
}
