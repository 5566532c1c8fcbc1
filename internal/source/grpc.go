package source

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/otelsink/otelsink/internal/otlp"

	_ "google.golang.org/grpc/encoding/gzip" // gRPC refuses an encoding that is not registered
)

var services = map[otlp.Signal]string{
	otlp.Traces:  "opentelemetry.proto.collector.trace.v1.TraceService",
	otlp.Metrics: "opentelemetry.proto.collector.metrics.v1.MetricsService",
	otlp.Logs:    "opentelemetry.proto.collector.logs.v1.LogsService",
}

func (s *Source) grpcServer() *grpc.Server {
	const connectionWindow, mostStreams = 4 << 20, 256
	options := []grpc.ServerOption{
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connectionWindow), grpc.MaxConcurrentStreams(mostStreams),
		grpc.MaxHeaderListSize(maxHeaderBytes), grpc.ConnectionTimeout(s.cfg.ReceiveTimeout),
		// Senders keep one connection, so they find new replicas only when it ends.
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: 5 * time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	}
	if s.cfg.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(s.cfg.TLS)))
	}
	server := grpc.NewServer(options...)
	for signal, name := range services {
		export := func(_ any, stream grpc.ServerStream) error { return s.handleGRPC(stream, door{signal, "otlp"}) }
		server.RegisterService(&grpc.ServiceDesc{ServiceName: name, Streams: []grpc.StreamDesc{{StreamName: "Export", Handler: export}}}, nil)
	}
	return server
}

// A rawStream is the transport's stream beneath a gRPC call. RecvMsg would gather
// and decompress a message before telling its size. These methods let the source
// make room first, and pass the message on as it came.
type rawStream interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	RecvCompress() string
}

func (s *Source) handleGRPC(stream grpc.ServerStream, through door) error {
	ctx := stream.Context()
	sent, _ := metadata.FromIncomingContext(ctx)
	host := strings.Join(sent.Get(":authority"), ",")
	r := request{source: s, headers: headersOf(sent, host, through), Outcome: Outcome{Protocol: "grpc", Signal: through.signal, Arrived: time.Now()}}
	r.headers.Set("content-type", contentProtobuf)
	r.headers.Set("content-encoding", "")
	refusal := r.admit(strings.Join(sent.Get("authorization"), ","))
	if refusal == nil {
		refusal = r.receiveGRPC(grpc.ServerTransportStreamFromContext(ctx).(rawStream))
	}
	if refusal == nil {
		refusal = r.deliver(ctx)
	}
	r.finish(refusal)
	if refusal != nil {
		return refusal.rpcStatus().Err()
	}
	_ = grpc.SetSendCompressor(ctx, encoding.Identity)
	return stream.SendMsg(&emptypb.Empty{}) // an empty export response
}

func (r *request) receiveGRPC(stream rawStream) *Refusal {
	deadline := time.NewTimer(r.source.cfg.ReceiveTimeout)
	defer deadline.Stop()
	// A message is a flag for compression, a big-endian length and that many bytes.
	prefix := make([]byte, 5)
	_, refusal := within(deadline, func() (mem.BufferSlice, error) { return nil, stream.ReadMessageHeader(prefix) })
	if refusal != nil {
		return refusal
	}
	length := binary.BigEndian.Uint32(prefix[1:])
	if refusal := r.expect(int64(length)); refusal != nil {
		return refusal
	}
	if prefix[0] != 0 {
		r.headers.Set("content-encoding", stream.RecvCompress())
	}
	r.body, refusal = within(deadline, func() (mem.BufferSlice, error) { return stream.Read(int(length)) })
	return refusal
}

// within gives up on a read at the deadline. The read itself ends with the call.
func within(deadline *time.Timer, read func() (mem.BufferSlice, error)) (mem.BufferSlice, *Refusal) {
	var data mem.BufferSlice
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		if err == nil {
			return data, nil
		}
	case <-deadline.C:
	}
	return nil, errSlowSender
}

// A passedOn is a compression that the Collector can be set to use. gRPC only has to
// know its name, since the sink undoes it and answers are not compressed.
type passedOn string

func (p passedOn) Name() string                               { return string(p) }
func (p passedOn) Compress(io.Writer) (io.WriteCloser, error) { return nil, errors.ErrUnsupported }
func (p passedOn) Decompress(io.Reader) (io.Reader, error)    { return nil, errors.ErrUnsupported }

func init() {
	for _, name := range []string{"zstd", "snappy", "deflate"} {
		if encoding.GetCompressor(name) == nil {
			encoding.RegisterCompressor(passedOn(name))
		}
	}
}
