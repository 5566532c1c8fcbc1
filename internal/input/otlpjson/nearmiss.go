package otlpjson

import (
	"bytes"
	"slices"
	"strings"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
)

// This file recognises the unknown fields that cannot be left out, because a
// metric's points or a list of items would go with them. Clean input never
// reaches it.

var metricItem = otlp.Shapes[otlp.Metrics].Item

// The keys below are folded.
var (
	retiredKeys = []string{"intgauge", "intsum", "inthistogram", "doublegauge", "doublesum", "doublehistogram", "doublesummary"}
	dataKeys    = []string{"gauge", "sum", "histogram", "exponentialhistogram", "summary"}
	listKeys    = []string{
		"resourcespans", "resourcemetrics", "resourcelogs", "scopespans", "scopemetrics", "scopelogs",
		"instrumentationlibraryspans", "instrumentationlibrarymetrics", "instrumentationlibrarylogs",
		"spans", "metrics", "logrecords", "logs",
	}
)

// fold returns a key repaired, in lower case and without underscores, or "" if it
// is too long to be one of OTLP's.
func fold(key []byte) string {
	const longest = 40
	const longestUnrepaired = 4 << 10
	if len(key) > longestUnrepaired {
		return ""
	}
	key = bytes.ToValidUTF8(key, []byte("\uFFFD"))
	if len(key) > longest {
		return ""
	}
	return strings.ToLower(strings.ReplaceAll(string(key), "_", ""))
}

// A loss is an unknown key that is an error unless its object has one of the
// fields that it seems to stand for.
type loss struct {
	err    *otlp.Error
	unless uint64
	pos    int
}

// lossAt judges an unknown key of m, whose value is at the cursor. An error
// quotes only a key that is nearly one of OTLP's.
func (r *Reader) lossAt(m *object, name []byte, bare bool) loss {
	switch c := r.Peek(); {
	case m.Message == metricItem && c != 'n':
		if key := fold(name); slices.Contains(retiredKeys, key) || key == "data" && wrapsData(r.Data[r.Pos:]) {
			return loss{otlp.Errorf(otlp.ReasonNotOTLP, "the metric has its points under %q, %s", name, otlp.RetiredAdvice), otlp.MetricData, r.Pos}
		}
	case m.Contents != nil && c == '[':
		if _, key, _ := topLevelKey(name); bare && key.member != nil {
			break // read in a pass of its own
		}
		key, value := fold(name), jsontext.Reader{Data: r.Data[r.Pos:]}
		if value.Open('[', ']') && slices.ContainsFunc(listKeys, func(want string) bool { return isNear(1+len(want)/10, key, want) }) {
			return loss{otlp.Errorf(otlp.ReasonNotOTLP, "expected %q, found a list under %.60q", m.Contents.Desc.JSONName(), name), m.Contents.Bit, r.Pos}
		}
	}
	return loss{}
}

// wrapsData reports whether b begins with an object that has a metric's data.
func wrapsData(b []byte) bool {
	t := jsontext.Reader{Data: b}
	for more := t.Open('{', '}'); more; more = t.More('}') {
		name, ok := t.Key()
		if key := fold(name); ok && t.Peek() != 'n' && (slices.Contains(dataKeys, key) || slices.Contains(retiredKeys, key)) {
			return true
		}
		if !ok || !t.Skip() {
			break
		}
	}
	return false
}

// isNear reports whether so many slips turn a into b. A slip adds, drops or
// changes a byte, or swaps two neighbours.
func isNear(slips int, a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || slips == 0 || max(len(a)-len(b), len(b)-len(a)) > slips {
		return len(a)+len(b) <= slips
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	slips--
	return isNear(slips, a[1:], b) || isNear(slips, a, b[1:]) || isNear(slips, a[1:], b[1:]) || swapped && isNear(slips, a[2:], b[2:])
}
