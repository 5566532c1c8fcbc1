package tail

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otelsink/otelsink/internal/terminal"
)

const (
	barWidth  = 24
	mostSpans = 10_000
	mostDepth = 32 // deeper spans are indented no further
)

// A Span is one line of a waterfall.
type Span struct {
	ID, Parent  string
	Name, Maker string
	Start, End  time.Time
	Failed      bool
}

// A Waterfall draws one trace as a tree, with each span's duration and its place in
// time. The zero value is empty.
type Waterfall struct {
	spans   []Span
	seen    map[Span]bool
	leftOut int
}

// Add takes a span, unless it is a repeat or the waterfall is full.
func (w *Waterfall) Add(s Span) {
	switch {
	case w.seen[s]:
		return
	case len(w.spans) == mostSpans:
		w.leftOut++
		return
	case w.seen == nil:
		w.seen = map[Span]bool{}
	}
	w.seen[s] = true
	w.spans = append(w.spans, s)
}

// Lines returns the drawing, safe for a terminal. Each span is drawn once, even if
// its parent is missing or is its own descendant.
func (w *Waterfall) Lines() (lines []string) {
	spans := w.spans
	if len(spans) == 0 {
		return nil
	}
	slices.SortStableFunc(spans, func(a, b Span) int { return a.Start.Compare(b.Start) })
	start, total := spans[0].Start, time.Nanosecond
	children, present := map[string][]int{}, map[string]bool{}
	for i, s := range spans {
		total = max(total, s.End.Sub(start), s.Start.Sub(start))
		if s.Parent != "" {
			children[s.Parent] = append(children[s.Parent], i)
		}
		present[s.ID] = s.ID != ""
	}

	drawn := make([]bool, len(spans))
	var branch func(i, depth int)
	branch = func(i, depth int) {
		if drawn[i] {
			return
		}
		drawn[i] = true
		lines = append(lines, spans[i].line(depth, start, total))
		below := children[spans[i].ID]
		delete(children, spans[i].ID)
		for _, child := range below {
			branch(child, depth+1)
		}
	}
	for i, s := range spans {
		if !present[s.Parent] {
			branch(i, 1)
		}
	}
	// Whatever is left hangs from a cycle.
	for i := range spans {
		branch(i, 1)
	}
	if w.leftOut > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more; a waterfall holds %d spans", w.leftOut, mostSpans))
	}
	return lines
}

func (s *Span) line(depth int, start time.Time, total time.Duration) string {
	column := func(t time.Time) int { return int(max(float64(t.Sub(start))/float64(total), 0) * barWidth) }
	from := min(column(s.Start), barWidth-1)
	bar := strings.Repeat(" ", from) + strings.Repeat("=", max(column(s.End)-from, 1))
	label := strings.Repeat("  ", min(depth, mostDepth)) + terminal.Safe(s.Name)
	text := fmt.Sprintf("%-44s %9.3f ms |%-*s| %s", label, s.End.Sub(s.Start).Seconds()*1000, barWidth, bar, terminal.Safe(s.Maker))
	if s.Failed {
		text += ", failed"
	}
	return text
}
