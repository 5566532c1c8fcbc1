package kafka

import (
	"cmp"
	"fmt"
	"io"
	"syscall"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The values of Config.MaxRequestBytes.
const (
	// DefaultRequestBytes is Kafka's default for socket.request.max.bytes.
	DefaultRequestBytes = 100 << 20
	// LeastRequestBytes leaves room for a dead letter's headers, and for a SASL token.
	LeastRequestBytes = 64 << 10
	// MostRequestBytes is the most that franz-go takes.
	MostRequestBytes = 1 << 30
)

// requestFraming covers what a request holds beside one batch and the client ID,
// with the longest topic name.
const requestFraming = 512

func (c Config) requestBytes() int { return cmp.Or(c.MaxRequestBytes, DefaultRequestBytes) }

// RequestRoom returns the Size of the largest record that fits in a request.
func (c Config) RequestRoom() int {
	return c.requestBytes() - requestFraming - len(cmp.Or(c.ClientID, DefaultClientID))
}

// A largeRequestError is a connection that the broker closed on a large produce
// request. That is its only answer to a request over its limit.
type largeRequestError struct {
	written int
	err     error
}

func (e *largeRequestError) Error() string {
	return fmt.Sprintf("the broker closed the connection after %d bytes of a produce request, as it does when a request is too large: %v", e.written, e.err)
}

func (e *largeRequestError) Unwrap() error { return e.err }

var closedByBroker = is(io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE)

// produceError returns the cause of a produce request's failure. A broker that
// has gone down looks the same at first, but then refuses the next connection,
// and that later failure is the one that is reported.
func produceError(e2e kgo.BrokerE2E) error {
	// The size of a request that was cut off is not told.
	cutOff := e2e.WriteErr != nil && e2e.BytesWritten > 0
	if closedByBroker(e2e.Err()) && (cutOff || e2e.BytesWritten > LeastRequestBytes) {
		return &largeRequestError{e2e.BytesWritten, e2e.Err()}
	}
	return e2e.Err()
}
