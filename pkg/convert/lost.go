package convert

import (
	"bytes"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// This file recognises the unknown fields that cannot be left out, because a
// metric's points or a list of items would go with them. Clean input never
// reaches it.

var (
	metricItem = shapes[Metrics].item
	metricData = metricItem.field("gauge").rivals
)

// retiredFields names the numbers that Metric once had for its data.
var retiredFields = map[protowire.Number]string{4: "int_gauge", 6: "int_sum", 8: "int_histogram"}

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

const retiredAdvice = "a form that OTLP has retired; send gauge, sum, histogram, exponentialHistogram or summary"

// fold returns a key repaired, in lower case and without underscores, or "" if it
// is too long to be one of OTLP's.
func fold(key []byte) string {
	const longest = 40
	const longestUnrepaired = 4 << 10
	if len(key) > longestUnrepaired {
		return ""
	}
	if key = bytes.ToValidUTF8(key, replacement); len(key) > longest {
		return ""
	}
	return strings.ToLower(strings.ReplaceAll(string(key), "_", ""))
}

// retiredField names the well-formed field that b begins with, if it holds a
// metric's data in a retired form.
func retiredField(b []byte) string {
	tag, value, _ := consumeField(b)
	if num, wire := protowire.DecodeTag(tag); wire == protowire.BytesType && len(value) > 0 {
		return retiredFields[num]
	}
	return ""
}

// A loss is an unknown key that is an error unless its object has one of the
// fields that it seems to stand for.
type loss struct {
	err    *Error
	unless uint64
	pos    int
}

// lossAt judges an unknown key of m, whose value is at the cursor. An error
// quotes only a key that is nearly one of OTLP's.
func (r *jsonReader) lossAt(m *message, name []byte, bare bool) loss {
	switch c := r.peek(); {
	case m == metricItem && c != 'n':
		if key := fold(name); slices.Contains(retiredKeys, key) || key == "data" && wrapsData(r.data[r.pos:]) {
			return loss{errorf(ReasonNotOTLP, "the metric has its points under %q, %s", name, retiredAdvice), metricData, r.pos}
		}
	case m.contents != nil && c == '[':
		if _, key, _ := topLevelKey(name); bare && key.field != nil {
			break // read in a pass of its own
		}
		key, value := fold(name), jsonText{data: r.data[r.pos:]}
		if value.open('[', ']') && slices.ContainsFunc(listKeys, func(want string) bool { return isNear(1+len(want)/10, key, want) }) {
			return loss{errorf(ReasonNotOTLP, "expected %q, found a list under %.60q", m.contents.name, name), m.contents.bit, r.pos}
		}
	}
	return loss{}
}

// wrapsData reports whether b begins with an object that has a metric's data.
func wrapsData(b []byte) bool {
	t := jsonText{data: b}
	for more := t.open('{', '}'); more; more = t.more('}') {
		name, ok := t.key()
		if key := fold(name); ok && t.peek() != 'n' && (slices.Contains(dataKeys, key) || slices.Contains(retiredKeys, key)) {
			return true
		}
		if !ok || !t.skip() {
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
