package manifests

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

// selector matches a metric's name, and an outcome where one is selected.
var selector = regexp.MustCompile(`\b(?:otelsink|go|process)_\w+(?:\{outcome="\w+")?`)

// scrape starts the binary, and returns the first metrics that it serves.
func scrape(t *testing.T, binary string, environ ...string) []byte {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	addr := listener.Addr().String()
	must(t, listener.Close())
	rig := sinktest.NewFake(t)
	rig.Exec(binary, append(environ, "OTELSINK_METRICS_ADDR="+addr)...)

	response, err := http.Get("http://" + addr + "/metrics")
	for err != nil && rig.Ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
		response, err = http.Get("http://" + addr + "/metrics")
	}
	must(t, err)
	served, err := io.ReadAll(response.Body)
	must(t, err)
	must(t, response.Body.Close())
	return served
}

func TestAlertsAndDashboardNameServedMetrics(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the binary")
	}
	binary := sinktest.Build(t)
	served := slices.Concat(
		scrape(t, binary),
		scrape(t, binary, "NUMAFLOW_UD_CONTAINER_TYPE=udsource", "OTELSINK_OTLP_GRPC_ADDR=127.0.0.1:0", "OTELSINK_OTLP_HTTP_ADDR=127.0.0.1:0"),
	)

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
