package manifests

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"regexp"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

// selector matches a metric's name, and an outcome where one is selected.
var selector = regexp.MustCompile(`\b(?:otelsink|go|process)_\w+(?:\{outcome="\w+")?`)

func TestAlertsAndDashboardNameServedMetrics(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the binary")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	addr := listener.Addr().String()
	binary := sinktest.Build(t)
	must(t, listener.Close())
	// The metrics port is open by the time that the socket answers.
	sinktest.NewFake(t).Exec(binary, "OTELSINK_METRICS_ADDR="+addr).Dial()

	response, err := http.Get("http://" + addr + "/metrics")
	must(t, err)
	served, err := io.ReadAll(response.Body)
	must(t, err)
	must(t, response.Body.Close())

	dashboard := read(t, "overlays/production/dashboard.json")
	if !json.Valid(dashboard) {
		t.Error("the dashboard is not JSON")
	}
	for file, text := range map[string][]byte{"alerts": read(t, "overlays/production/alerts.yaml"), "dashboard": dashboard} {
		names := selector.FindAllString(string(text), -1)
		if len(names) == 0 {
			t.Errorf("%s: no metric is named", file)
		}
		for _, name := range names {
			if !regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + `[{} ]`).Match(served) {
				t.Errorf("%s: %s is not served", file, name)
			}
		}
	}
}
