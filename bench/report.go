package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/otelsink/otelsink/bench/internal/stats"
	"github.com/otelsink/otelsink/pkg/convert"
)

// A spread is the median, least and greatest of some rounds.
type spread struct{ median, least, greatest float64 }

func spreadOf(values []float64) spread {
	return spread{stats.Median(values), slices.Min(values), slices.Max(values)}
}

func (s spread) String() string {
	return fmt.Sprintf("%.2f (%.2f–%.2f)", s.median, s.least, s.greatest)
}

func (c *benchCase) spread(who contender, of func(sample) float64) spread {
	var values []float64
	for _, s := range c.samples[who] {
		values = append(values, of(s))
	}
	return spreadOf(values)
}

func (c *benchCase) cpu(who contender) spread {
	return c.spread(who, func(s sample) float64 { return s.cpu })
}

// ratio is a contender's CPU over the first one's, taken within each round.
func (c *benchCase) ratio(who contender) spread {
	var ratios []float64
	for round, s := range c.samples[who] {
		ratios = append(ratios, s.cpu/c.samples[c.contenders[0]][round].cpu)
	}
	return spreadOf(ratios)
}

// tables has a table for each group, with a row for each contender of each case.
func tables(cases []*benchCase) string {
	var b strings.Builder
	for _, group := range groupsOf(cases) {
		fmt.Fprintf(&b, "\n### %s\n\n| Case | Contender | CPU µs/item | × the first | k items/s | Batch p50, p99 ms | Peak MiB | Wire B/item |\n|%s\n",
			group[0].group, strings.Repeat(" --- |", 8))
		for _, c := range group {
			for i, who := range c.contenders {
				median := func(of func(sample) float64) float64 { return c.spread(who, of).median }
				name, ratio := c.name(), ""
				if i > 0 {
					name, ratio = "", c.ratio(who).String()
				}
				fmt.Fprintf(&b, "| %s | %s | %s | %s | %.0f | %.1f, %.1f | %.0f | %.0f |\n", name, who, c.cpu(who), ratio,
					median(func(s sample) float64 { return s.rate })/1000,
					median(func(s sample) float64 { return s.p50 }), median(func(s sample) float64 { return s.p99 }),
					c.spread(who, func(s sample) float64 { return s.peakMiB }).greatest, median(func(s sample) float64 { return s.wireBytes }))
			}
		}
	}
	return b.String()
}

// summary is one table of CPU and bytes, with a column for each signal.
func summary(cases []*benchCase) string {
	type row struct {
		load string
		who  contender
	}
	var rows []row
	cells := map[row]map[convert.Signal]string{}
	for _, c := range cases {
		load := fmt.Sprintf("%s, %s to %s", c.group, c.Encoding, c.format)
		if c.Capture != "" {
			load = fmt.Sprintf("%s, to %s", c.group, c.format)
		}
		for _, who := range c.contenders {
			r := row{load, who}
			if cells[r] == nil {
				rows, cells[r] = append(rows, r), map[convert.Signal]string{}
			}
			bytes := c.spread(who, func(s sample) float64 { return s.wireBytes })
			cells[r][c.Signal] = fmt.Sprintf("%.2f µs, %.0f B", c.cpu(who).median, bytes.median)
		}
	}
	var b strings.Builder
	b.WriteString("\n| Load | Contender | Span | Metric | Log |\n| --- | --- | --- | --- | --- |\n")
	for i, r := range rows {
		load := r.load
		if i > 0 && rows[i-1].load == load {
			load = ""
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n", load, r.who, cells[r][convert.Traces], cells[r][convert.Metrics], cells[r][convert.Logs])
	}
	return b.String()
}
