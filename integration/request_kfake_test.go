//go:build !integration

package integration

import (
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

// newLimitedBroker returns the address of a broker that takes requests up to a limit.
func newLimitedBroker(t *testing.T, limit int) string {
	return sinktest.NewFake(t, sinktest.LimitRequests(limit)).Brokers[0]
}
