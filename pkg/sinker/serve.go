package sinker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/numaproj/numaflow-go/pkg/info"
	sinksdk "github.com/numaproj/numaflow-go/pkg/sinker"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/otelsink/otelsink/internal/sidecar"
)

const (
	// windowBytes is how far Numaflow may send ahead of the sink on one stream.
	windowBytes     = 2 << 20
	readBufferBytes = 256 << 10
)

var filePrefixes = map[string]string{sinksdk.UDContainerFallbackSink: "fb-", sinksdk.UDContainerOnSuccessSink: "ons-"}

// Serve answers Numaflow on its socket, whether or not Kafka is
// up. Once ctx ends it lets Numaflow finish, for up to 15 s, and returns nil.
// It returns an error if the server stops by itself.
//
// It serves numaflow-go's protocol with a receive loop of its own. The SDK's
// server also works with a Sinker, but it starts a goroutine and builds several
// maps for each message, which costs more than converting a small one.
func (s *Sinker) Serve(ctx context.Context) error {
	socketDir, prefix := s.cfg.SocketDir, filePrefixes[s.cfg.ContainerType]
	listener, err := sidecar.Listen(socketDir, prefix+"sink.sock", prefix+"sinker-server-info", info.Sinker)
	if err != nil {
		return err
	}
	server := grpc.NewServer(
		grpc.MaxRecvMsgSize(sidecar.MaxMessageBytes), grpc.MaxSendMsgSize(sidecar.MaxMessageBytes),
		grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(4*windowBytes),
		grpc.ReadBufferSize(readBufferBytes), grpc.ForceServerCodecV2(newCodec()), grpc.WaitForHandlers(true),
	)
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	sinkpb.RegisterSinkServer(server, &service{sinker: s, fail: fail})
	served := make(chan struct{})
	go func() {
		defer close(served)
		fail(server.Serve(turnListener{listener, s.app.Writer.Ticket}))
	}()

	<-running.Done()
	if ctx.Err() == nil {
		err = fmt.Errorf("the server stopped: %w", context.Cause(running))
	}
	sidecar.Drain(server)
	<-served
	return err
}

type service struct {
	sinkpb.UnimplementedSinkServer
	sinker *Sinker
	fail   func(error) // stops the server
}

// IsReady is always true: restarting the sink would not cure a Kafka outage.
func (*service) IsReady(context.Context, *emptypb.Empty) (*sinkpb.ReadyResponse, error) {
	return &sinkpb.ReadyResponse{Ready: true}, nil
}

// SinkFn serves one stream: a handshake, then one batch after another.
func (svc *service) SinkFn(stream sinkpb.Sink_SinkFnServer) (err error) {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if !first.GetHandshake().GetSot() {
		return status.Error(codes.InvalidArgument, "expected a handshake")
	}
	defer func() {
		if r := recover(); r != nil {
			svc.sinker.cfg.Logger.Error("the sink panicked", "panic", fmt.Sprint(r), "stack", string(debug.Stack()))
			err = status.Error(codes.Internal, "the sink panicked")
		}
		if errors.Is(err, io.EOF) {
			err = nil
		} else if code := status.Code(err); code != codes.Canceled && code != codes.Unavailable {
			svc.fail(err) // Numaflow going away is no fault, as it may come back.
		}
	}()
	err = stream.Send(&sinkpb.SinkResponse{Handshake: &sinkpb.Handshake{Sot: true}})
	for req := new(request); err == nil; {
		err = svc.batch(stream, req)
	}
	return err
}

func (svc *service) batch(stream sinkpb.Sink_SinkFnServer, req *request) error {
	ctx := stream.Context()
	batch := svc.sinker.app.Writer.Batch(ctx)
	conn := connOf(ctx)
	err := stream.RecvMsg(req)
	for ; err == nil && !req.eot; err = stream.RecvMsg(req) {
		conn.received.Store(0)
		req.message.Turn = conn.ticket
		svc.sinker.add(batch, &req.message, &req.metadata)
		req.release()
	}
	conn.endBatch()
	responses := svc.sinker.finish(ctx, batch)
	if err == nil {
		err = answer(stream, responses)
	}
	if err != nil {
		batch.Unsettled()
	}
	return err
}

func answer(stream sinkpb.Sink_SinkFnServer, responses sinksdk.Responses) error {
	results := make([]sinkpb.SinkResponse_Result, len(responses))
	reply := &sinkpb.SinkResponse{Results: make([]*sinkpb.SinkResponse_Result, len(responses))}
	for i := range responses {
		r, result := &responses[i], &results[i]
		reply.Results[i], result.Id, result.ErrMsg = result, r.ID, r.Err
		if r.Fallback {
			result.Status = sinkpb.Status_FALLBACK
		} else if !r.Success {
			result.Status = sinkpb.Status_FAILURE
		}
	}
	if err := stream.Send(reply); err != nil {
		return err
	}
	return stream.Send(&sinkpb.SinkResponse{Status: &sinkpb.TransmissionStatus{Eot: true}})
}
