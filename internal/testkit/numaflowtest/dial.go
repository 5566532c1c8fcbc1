// Package numaflowtest plays Numaflow's side of the user-defined sink and source
// protocols, for tests, benchmarks and local development.
//
// It is a stand-in that follows Numaflow v1.8.3: the replies that make Numaflow
// exit are errors that wrap [ErrFatal]. It polls faster than Numaflow does, and
// has neither an on-success sink nor a serving store. A test in the integration
// folder compares it with the real data plane, which package pod runs.
package numaflowtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"path/filepath"
	"sync"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
)

// MaxMessageBytes is Numaflow's fixed limit on one gRPC message, which holds a
// payload together with its ID, headers and metadata.
const MaxMessageBytes = 64 << 20

const (
	primarySink  = "udsink"
	pollInterval = 2 * time.Millisecond
	closeWait    = 5 * time.Second
)

// ErrFatal marks the errors on which Numaflow would nack the batch and exit.
var ErrFatal = errors.New("fatal to Numaflow")

func fatalf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrFatal, fmt.Errorf(format, args...))
}

// Options describe the vertex. Zero values are Numaflow's defaults.
type Options struct {
	// ContainerType is udsink (the default), fb-udsink or ons-udsink. It
	// chooses the names of the socket and the server-info file.
	ContainerType string
	// HasFallback says that a fallback sink exists. Without one, and from any
	// container but udsink, a Fallback reply is fatal.
	HasFallback bool
	// RetryInterval is the wait before each resend. The default is 1 ms.
	RetryInterval time.Duration
	// MaxRetries counts resends after the first try. The default is 65,535.
	MaxRetries int
}

// Client is one stream to a sink. It is safe for concurrent use, but carries
// one batch at a time; dial again for concurrent batches.
type Client struct {
	opts   Options
	conn   *grpc.ClientConn
	stream sinkpb.Sink_SinkFnClient
	abort  context.CancelFunc // ends the stream

	mu     sync.Mutex     // held for a whole batch, retries included
	index  map[string]int // position by ID of the messages still unanswered
	broken error          // why the stream was ended
}

// Dial waits for a sink to appear in socketDir, checks its server-info file,
// calls IsReady and shakes hands. It waits until ctx ends; the stream outlives
// ctx and lasts until Close.
func Dial(ctx context.Context, socketDir string, opts Options) (*Client, error) {
	opts.ContainerType = cmp.Or(opts.ContainerType, primarySink)
	opts.RetryInterval = cmp.Or(opts.RetryInterval, time.Millisecond)
	opts.MaxRetries = cmp.Or(opts.MaxRetries, math.MaxUint16)
	kind, ok := containers[opts.ContainerType]
	if !ok {
		return nil, fmt.Errorf("container type %q is not udsink, fb-udsink or ons-udsink", opts.ContainerType)
	}
	if err := awaitServerInfo(ctx, filepath.Join(socketDir, kind.prefix+"sinker-server-info"), kind.oldestSDK); err != nil {
		return nil, err
	}

	socket := filepath.Join(socketDir, kind.prefix+"sink.sock")
	conn, err := connect(socket)
	if err != nil {
		return nil, err
	}
	streamCtx, abort := context.WithCancel(context.WithoutCancel(ctx))
	c := &Client{opts: opts, conn: conn, abort: abort, index: map[string]int{}}
	defer context.AfterFunc(ctx, abort)()
	if err := c.open(streamCtx); err != nil {
		abort()
		_ = conn.Close()
		return nil, fmt.Errorf("connecting to %s: %w", socket, cmp.Or(context.Cause(ctx), err))
	}
	return c, nil
}

func connect(socket string) (*grpc.ClientConn, error) {
	conn, err := grpc.NewClient("passthrough:///sink",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: pollInterval, Multiplier: 1, MaxDelay: pollInterval},
			MinConnectTimeout: 20 * time.Second,
		}),
		grpc.WithDefaultCallOptions(grpc.MaxCallSendMsgSize(MaxMessageBytes), grpc.MaxCallRecvMsgSize(MaxMessageBytes)),
	)
	if err != nil {
		return nil, fmt.Errorf("dialling %s: %w", socket, err)
	}
	return conn, nil
}

func (c *Client) open(ctx context.Context) error {
	sink := sinkpb.NewSinkClient(c.conn)
	for {
		_, err := sink.IsReady(ctx, &emptypb.Empty{}, grpc.WaitForReady(true))
		if err == nil {
			break
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
	var err error
	if c.stream, err = sink.SinkFn(ctx); err != nil {
		return fatalf("opening the stream: %w", err)
	}
	// When a send fails, the receive that follows gives the cause.
	_ = c.stream.Send(&sinkpb.SinkRequest{Handshake: &sinkpb.Handshake{Sot: true}})
	reply, err := c.stream.Recv()
	if err != nil {
		return fatalf("handshake: %w", err)
	}
	if !reply.GetHandshake().GetSot() {
		return fatalf("the handshake's reply does not have sot set")
	}
	return nil
}

// Close ends the stream and fails any batch in flight. Call it before stopping
// the sink, whose graceful stop waits for the stream.
func (c *Client) Close() error {
	if c.mu.TryLock() {
		// The SDK may stop its whole server when a stream is cut, so an idle
		// stream is first given the chance to end in order.
		defer time.AfterFunc(closeWait, c.abort).Stop()
		for err := c.stream.CloseSend(); err == nil; {
			_, err = c.stream.Recv()
		}
		c.broken = net.ErrClosed
		c.mu.Unlock()
	}
	c.abort()
	return c.conn.Close()
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
