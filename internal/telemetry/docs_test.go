package telemetry_test

import (
	"testing"

	"github.com/otelsink/otelsink/internal/telemetry"
	"github.com/otelsink/otelsink/internal/testkit/doctest"
)

func TestDocsTables(t *testing.T) {
	m := telemetry.NewMetrics("test", nil)
	m.Watch(nil)
	m.WatchDeadLetters(nil)
	doctest.Generated(t, "../../docs/operate.md", "internal/telemetry/metrics.go", "\n"+m.Table()+"\n")

	ofSource := telemetry.NewSourceMetrics(nil)
	ofSource.Watch(nil)
	doctest.Generated(t, "../../docs/operate.md", "internal/telemetry/source.go", "\n"+ofSource.Table()+"\n")
}
