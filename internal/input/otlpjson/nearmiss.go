package otlpjson

import (
	"bytes"
	"slices"
	"strings"

	"github.com/otelsink/otelsink/internal/otlp"
)

// This file recognises keys that are nearly OTLP's. Clean input never reaches it.

var metricItem = otlp.Shapes[otlp.Metrics].Item

// The keys below are folded.
var (
	retiredKeys = []string{"intgauge", "intsum", "inthistogram", "doublegauge", "doublesum", "doublehistogram", "doublesummary"}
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

// resembles reports whether a folded key is within a slip of want, and one more
// for each ten letters.
func resembles(key, want string) bool { return isNear(1+len(want)/10, key, want) }

// resemblesListKey reports whether a folded key is nearly that of any list in an envelope.
func resemblesListKey(key string) bool {
	return slices.ContainsFunc(listKeys, func(want string) bool { return resembles(key, want) })
}

// nearList returns the list of resources, scopes or items in m that a folded key
// nearly names, or nil.
func (m *object) nearList(key string) *member {
	for want, f := range m.byFolded {
		if f.leadsToItems() && resembles(key, want) {
			return f
		}
	}
	return nil
}

// leadsToItems reports whether f is a list of resources, scopes or items.
func (f *member) leadsToItems() bool { return f.Nest == 0 || f.Role == otlp.RoleItem }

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
