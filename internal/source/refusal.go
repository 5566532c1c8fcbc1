package source

import (
	"fmt"
	"net/http"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/otelsink/otelsink/internal/otlp"
)

// An Outcome is what became of one request.
type Outcome struct {
	// Protocol is "grpc" or "http".
	Protocol string
	Signal   otlp.Signal
	// Bytes is the size of the body as it was sent, as far as that is known.
	Bytes    int
	Messages int
	Arrived  time.Time
	// Refusal is nil if Numaflow has acknowledged all of the request.
	Refusal *Refusal
}

// A Refusal is an answer other than success. Its text quotes nothing of the request.
type Refusal struct {
	// Reason is one of Reasons.
	Reason string
	Text   string
	code   codes.Code
	status int
}

// Reasons lists the reasons for a Refusal.
var Reasons = []string{"no_numaflow", "stopping", "queue_full", "timeout", "nacked", "abandoned", "slow_sender", "too_large", "unauthenticated", "bad_request"}

// OTLP senders retry 503 and UNAVAILABLE, so those are for all that may work later.
func retryable(reason, text string) *Refusal {
	return &Refusal{reason, text, codes.Unavailable, http.StatusServiceUnavailable}
}

var (
	errNoNumaflow = retryable("no_numaflow", "Numaflow is not reading from this source")
	errStopping   = retryable("stopping", "the source is shutting down")
	errQueueFull  = retryable("queue_full", "too many requests are waiting")
	errTimeout    = retryable("timeout", "the request was not acknowledged in time (OTLP_TIMEOUT)")
	errNacked     = retryable("nacked", "Numaflow could not deliver the request")
	errAbandoned  = retryable("abandoned", "the sender stopped waiting")
	errSlowSender = retryable("slow_sender", "the request's body did not arrive whole and in time")

	errUnauthenticated = &Refusal{"unauthenticated", "a valid bearer token is required", codes.Unauthenticated, http.StatusUnauthorized}
)

// tooLarge has no retry delay, which is what tells a gRPC sender not to retry.
func tooLarge(format string, args ...any) *Refusal {
	return &Refusal{"too_large", fmt.Sprintf(format, args...), codes.ResourceExhausted, http.StatusRequestEntityTooLarge}
}

func badRequest(httpStatus int, text string) *Refusal {
	return &Refusal{"bad_request", text, codes.InvalidArgument, httpStatus}
}

// rpcStatus is the answer over gRPC, and the body of the answer over HTTP.
func (r *Refusal) rpcStatus() *status.Status {
	s := status.New(r.code, r.Text)
	if r.code == codes.Unavailable {
		s, _ = s.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(retryDelay)}) // it fails only for the code OK
	}
	return s
}
