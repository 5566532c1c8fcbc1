//go:build !integration

package integration

import (
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
)

// startCheckServices starts nothing, as each case has stand-ins of its own. It
// returns the cases that Apicurio cannot stage.
func startCheckServices(*testing.T) []checkCase {
	readOnly := func(c *trial) { must(c.t, c.Registry.SetMode(c.topic, sr.ModeReadOnly)) }
	return []checkCase{{"a read-only subject", asJSON, readOnly, "FAIL schema logs .*READWRITE"}}
}
