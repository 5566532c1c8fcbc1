// Package source is the Numaflow user-defined source. It receives OTLP over gRPC
// and HTTP, hands each request to Numaflow as a message without decoding it, and
// answers the sender only after Numaflow's acknowledgement.
package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/numaproj/numaflow-go/pkg/info"

	"github.com/otelsink/otelsink/internal/budget"
	"github.com/otelsink/otelsink/internal/sidecar"
)

const (
	// LargestRequest leaves room for a message's headers within Numaflow's limit.
	LargestRequest = 63 << 20
	// DefaultPipelineMessageBytes fits the 1 MiB of a default buffer service.
	DefaultPipelineMessageBytes = 960 << 10
	// DefaultTimeout is under the 30 s after which the Collector gives up by itself.
	DefaultTimeout = 25 * time.Second

	defaultReceiveTimeout = 10 * time.Second
	// retryDelay is how long a sender is asked to wait before it tries again.
	retryDelay     = time.Second
	maxHeaderBytes = 32 << 10
	// streamWindow is what an HTTP/2 sender may send before there is room for its request.
	streamWindow = 64 << 10
	// queuedRequests is the memory for waiting requests, in requests of the largest size.
	queuedRequests = 4
)

// Config configures a Source.
type Config struct {
	// GRPCAddr and HTTPAddr are where senders connect. An empty one is not served.
	GRPCAddr, HTTPAddr string
	// TLS, if not nil, secures both.
	TLS *tls.Config
	// Guard, if not nil, decides who may send.
	Guard     Guard
	SocketDir string
	// Replica is the pod's number, which names its partition.
	Replica int32

	// MemoryLimit is the container's limit in bytes, or 0 if it has none.
	MemoryLimit int64
	// MaxRequestBytes limits a body as it is sent. The default follows MemoryLimit.
	MaxRequestBytes int
	// MaxMessageBytes, unless 0, limits a message with its headers. Larger requests are cut.
	MaxMessageBytes int
	// Timeout is how long a request may wait for its acknowledgement.
	Timeout time.Duration
	// ReceiveTimeout is how long a sender may take over one request's body.
	ReceiveTimeout time.Duration
	// Observe, if not nil, is called with the answer to each request, from any goroutine.
	Observe func(Outcome)
	Logger  *slog.Logger
}

// A Guard is safe for concurrent use.
type Guard interface {
	// Admit judges a request by its authorization header. It may change the message's
	// headers, to set one that senders must not be able to forge.
	Admit(authorization string, headers *Headers) bool
}

// A Source is safe for concurrent use.
type Source struct {
	cfg   Config
	queue *queue
	room  room

	grpc, http net.Listener // nil if not served
}

// New opens the senders' ports. Call Run next, which closes them.
func New(cfg Config) (*Source, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	cfg.Timeout = cmp.Or(cfg.Timeout, DefaultTimeout)
	cfg.ReceiveTimeout = cmp.Or(cfg.ReceiveTimeout, defaultReceiveTimeout)
	safe := min(budget.PayloadBytes(cfg.MemoryLimit), LargestRequest)
	cfg.MaxRequestBytes = cmp.Or(cfg.MaxRequestBytes, safe)
	s := &Source{cfg: cfg, queue: newQueue()}
	s.room.limit = int64(max(queuedRequests*safe, 2*cfg.MaxRequestBytes))

	var err error
	if cfg.GRPCAddr != "" {
		s.grpc, err = net.Listen("tcp", cfg.GRPCAddr)
	}
	if err != nil {
		return nil, fmt.Errorf("OTLP_GRPC_ADDR: %w", err)
	}
	if cfg.HTTPAddr != "" {
		s.http, err = net.Listen("tcp", cfg.HTTPAddr)
	}
	if err != nil {
		s.closeListeners()
		return nil, fmt.Errorf("OTLP_HTTP_ADDR: %w", err)
	}
	return s, nil
}

func (s *Source) closeListeners() {
	for _, l := range []net.Listener{s.grpc, s.http} {
		if l != nil {
			_ = l.Close()
		}
	}
}

// Addrs returns the addresses that senders connect to. One that is not served is empty.
func (s *Source) Addrs() (grpc, http string) {
	if s.grpc != nil {
		grpc = s.grpc.Addr().String()
	}
	if s.http != nil {
		http = s.http.Addr().String()
	}
	return grpc, http
}

// QueuedBytes returns the memory held by requests that have not been answered.
func (s *Source) QueuedBytes() int64 { return s.room.used.Load() }

// Pending returns how many messages Numaflow has yet to read.
func (s *Source) Pending() int { return s.queue.pending() }

// Connected reports whether Numaflow is reading.
func (s *Source) Connected() bool { return s.queue.connected() }

// Run serves until ctx ends. It then turns new requests away, lets Numaflow settle
// what it has read, answers every sender, and returns nil. It returns an error if a
// server stops by itself.
func (s *Source) Run(ctx context.Context) error {
	defer s.closeListeners()
	socket, err := sidecar.Listen(s.cfg.SocketDir, "source.sock", "sourcer-server-info", info.Sourcer)
	if err != nil {
		return err
	}
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var serving sync.WaitGroup
	numaflow, overGRPC, overHTTP := s.numaflowServer(), s.grpcServer(), s.httpServer()
	serving.Go(func() { fail(numaflow.Serve(socket)) })
	if s.grpc != nil {
		serving.Go(func() { fail(overGRPC.Serve(s.grpc)) })
	}
	if s.http != nil {
		serving.Go(func() { fail(s.serveHTTP(overHTTP)) })
	}

	<-running.Done()
	if ctx.Err() == nil {
		err = fmt.Errorf("the source stopped: %w", context.Cause(running))
	}
	s.queue.close()
	sidecar.Drain(numaflow)

	// Every request has its answer now, and only needs it written.
	const answerTimeout = 3 * time.Second
	answering, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
	defer cancel()
	context.AfterFunc(answering, overGRPC.Stop)
	serving.Go(overGRPC.GracefulStop)
	if overHTTP.Shutdown(answering) != nil {
		_ = overHTTP.Close()
	}
	serving.Wait()
	return err
}
