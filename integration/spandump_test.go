//go:build integration

package integration

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// A spanDump keeps a sink's OTLP exports as they were sent. Protobuf stores text
// as it is, so one search covers attributes, events, links, status and resource.
type spanDump struct {
	environ []string // makes a sink send every span here
	mu      sync.Mutex
	bodies  []byte
}

func newSpanDump(t *testing.T) *spanDump {
	d := new(spanDump)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			t.Errorf("reading an export: %v", err)
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.bodies = append(d.bodies, body...)
	}))
	t.Cleanup(server.Close)
	d.environ = []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "OTEL_TRACES_SAMPLER=always_on",
	}
	return d
}

func (d *spanDump) text() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return string(d.bodies)
}
