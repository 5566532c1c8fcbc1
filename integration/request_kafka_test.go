//go:build integration

package integration

import (
	"strconv"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
)

// newLimitedBroker returns the address of a broker that takes requests up to a limit.
func newLimitedBroker(t *testing.T, limit int) string {
	return kafkatest.New(t, kafkatest.Options{Properties: map[string]string{"socket.request.max.bytes": strconv.Itoa(limit)}}).Addr()
}
