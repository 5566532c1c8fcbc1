package route

import (
	"strconv"
	"testing"
	"time"

	"github.com/otelsink/otelsink/internal/otlp"
)

func TestOutagesAreBounded(t *testing.T) {
	ts := tenants{limit: 1, admitted: map[string]bool{}, failing: map[Key]outage{}}
	past := time.Now().Add(-unrelatedAfter - time.Second)
	for i := range 2 * spareOutages {
		name := strconv.Itoa(i)
		if ok, _ := ts.admit(name); ok {
			ts.failing[Key{name, otlp.Logs}] = outage{aloneSince: past, last: past}
		}
	}
	if want := spareOutages + len(otlp.Signals); len(ts.failing) != want {
		t.Errorf("%d outages are kept, want %d", len(ts.failing), want)
	}
	ts.expire()
	if ok, _ := ts.admit("new"); !ok || len(ts.failing) != 1 {
		t.Errorf("after their time %d outages are kept, and a new name is admitted: %v", len(ts.failing), ok)
	}
}
