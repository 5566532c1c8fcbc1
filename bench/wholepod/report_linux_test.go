package wholepod

import (
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"

	"github.com/otelsink/otelsink/bench/internal/stats"
)

// A result is the medians of one contender under one load.
type result struct {
	Load, Contender, Parts                        string
	CPU, PeerRatio, BrokerCPU, Bytes              float64
	PeakMiB, SpansPerSecond, P50Millis, P99Millis float64
}

// summarize takes ratios within a round, and then medians.
func summarize(l load, name string, samples map[string][]sample) result {
	own := samples[name]
	median := func(of func(round int, s sample) float64) float64 {
		var values []float64
		for round, s := range own {
			values = append(values, of(round, s))
		}
		return stats.Median(values)
	}
	var parts []string
	for _, role := range slices.Sorted(maps.Keys(own[0].cpu)) {
		parts = append(parts, fmt.Sprintf("%s %.2f", role, median(func(_ int, s sample) float64 { return s.cpu[role] })))
	}
	return result{
		Load: l.String(), Contender: name, Parts: strings.Join(parts, " + "),
		CPU: median(func(_ int, s sample) float64 { return s.total }),
		PeerRatio: median(func(round int, s sample) (ratio float64) {
			for _, peer := range []string{collector.name, rotel.name} {
				if theirs := samples[peer]; theirs != nil && (ratio == 0 || theirs[round].total/s.total < ratio) {
					ratio = theirs[round].total / s.total
				}
			}
			return ratio
		}),
		BrokerCPU:      median(func(_ int, s sample) float64 { return s.brokerCPU }),
		Bytes:          median(func(_ int, s sample) float64 { return s.bytes }),
		PeakMiB:        median(func(_ int, s sample) float64 { return s.peakMiB }),
		SpansPerSecond: median(func(_ int, s sample) float64 { return s.spansPerSecond }),
		P50Millis:      median(func(_ int, s sample) float64 { return s.p50 }),
		P99Millis:      median(func(_ int, s sample) float64 { return s.p99 }),
	}
}

func table(all []result) string {
	var b strings.Builder
	b.WriteString("\n| Spans a request, senders, format, codec | Contender | CPU µs | Cheaper peer ÷ this | Bytes | Broker µs | MiB | k spans/s | p50, p99 ms |\n")
	b.WriteString("|" + strings.Repeat(" --- |", 9) + "\n")
	for i, r := range all {
		load, cpu := r.Load, fmt.Sprintf("%.2f", r.CPU)
		if i > 0 && all[i-1].Load == load {
			load = ""
		}
		if strings.Contains(r.Parts, "+") {
			cpu += " = " + r.Parts
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %.2f | %.0f | %.2f | %.0f | %.0f | %.0f, %.0f |\n",
			load, r.Contender, cpu, r.PeerRatio, r.Bytes, r.BrokerCPU, r.PeakMiB, r.SpansPerSecond/1000, r.P50Millis, r.P99Millis)
	}
	return b.String()
}

// chart draws CPU and bytes side by side, for the loads at 100 spans a request as protobuf.
func chart(all []result) string {
	const width, labels, column, longestBar, line = 900, 340, 280, 210, 19
	shown := slices.DeleteFunc(slices.Clone(all), func(r result) bool { return !strings.HasPrefix(r.Load, "100, 100, protobuf") })
	var mostCPU, mostBytes float64
	for _, r := range shown {
		mostCPU, mostBytes = max(mostCPU, r.CPU), max(mostBytes, r.Bytes)
	}
	var b strings.Builder
	text := func(x float64, y int, weight, words string) {
		fmt.Fprintf(&b, `<text x="%.0f" y="%d" font-weight="%s">%s</text>`+"\n", x, y, weight, html.EscapeString(words))
	}
	y := 6
	for i, r := range shown {
		if i == 0 || shown[i-1].Load != r.Load {
			y += line + 8
			text(12, y, "bold", "100 spans a request, "+strings.TrimPrefix(r.Load, "100, 100, "))
			text(labels, y, "bold", "CPU of all containers, µs a span")
			text(labels+column, y, "bold", "Bytes a span in Kafka")
		}
		y += line
		colour := "#0b6e4f"
		if r.Contender == collector.name || r.Contender == rotel.name {
			colour = "#8d99ae"
		}
		bar := func(x, share float64, words string) {
			fmt.Fprintf(&b, `<rect x="%.0f" y="%d" width="%.0f" height="15" fill="%s"/>`, x, y-12, share*longestBar, colour)
			text(x+share*longestBar+6, y, "normal", words)
		}
		text(12, y, "normal", r.Contender)
		bar(labels, r.CPU/mostCPU, fmt.Sprintf("%.2f", r.CPU))
		bar(labels+column, r.Bytes/mostBytes, fmt.Sprintf("%.0f", r.Bytes))
	}
	const frame = `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`
	return fmt.Sprintf(frame, width, y+line, b.String())
}
