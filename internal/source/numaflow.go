package source

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"time"

	sourcepb "github.com/numaproj/numaflow-go/pkg/apis/proto/source/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/otelsink/otelsink/internal/sidecar"
)

// idleRead is the least that a read waits for a first message. Senders get quick
// answers only under a short readTimeout, and an idle pod should not spin at that rate.
const idleRead = 200 * time.Millisecond

// A numaflowService is the source's side of Numaflow's protocol.
type numaflowService struct {
	sourcepb.UnimplementedSourceServer
	queue   *queue
	replica int32
	// process begins every offset, so that none repeats across restarts or replicas.
	process [10]byte
}

func (s *Source) numaflowServer() *grpc.Server {
	service := &numaflowService{queue: s.queue, replica: s.cfg.Replica}
	_, _ = rand.Read(service.process[:]) // it never fails
	const writeBufferBytes = 256 << 10
	server := grpc.NewServer(grpc.MaxRecvMsgSize(sidecar.MaxMessageBytes), grpc.MaxSendMsgSize(sidecar.MaxMessageBytes),
		grpc.WriteBufferSize(writeBufferBytes), grpc.ForceServerCodecV2(newCodec()), grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(1<<20), grpc.StaticConnWindowSize(1<<20))
	sourcepb.RegisterSourceServer(server, service)
	return server
}

var errNoHandshake = status.Error(codes.InvalidArgument, "expected a handshake")

// ReadFn answers each request for a batch with the messages that are waiting.
func (svc *numaflowService) ReadFn(stream sourcepb.Source_ReadFnServer) error {
	first, err := stream.Recv()
	if err != nil || !first.GetHandshake().GetSot() {
		return cmp.Or(err, errNoHandshake)
	}
	defer svc.queue.attach(readStream)()
	err = stream.Send(&sourcepb.ReadResponse{Status: &sourcepb.ReadResponse_Status{}, Handshake: &sourcepb.Handshake{Sot: true}})
	var batch []message
	for err == nil {
		var read *sourcepb.ReadRequest
		read, err = stream.Recv()
		if err == nil {
			wait := max(time.Duration(read.GetRequest().GetTimeoutInMs())*time.Millisecond, idleRead)
			batch = svc.queue.take(stream.Context(), batch[:0], int(min(read.GetRequest().GetNumRecords(), math.MaxInt32)), time.After(wait))
			err = svc.send(stream, batch)
			clear(batch)
		}
	}
	return endOfStream(err)
}

var endOfBatch = &sourcepb.ReadResponse{Status: &sourcepb.ReadResponse_Status{Eot: true}}

func (svc *numaflowService) send(stream sourcepb.Source_ReadFnServer, batch []message) (err error) {
	for i := range batch {
		m := &batch[i]
		if err == nil {
			err = stream.SendMsg(svc.encode(m))
		}
		if err != nil {
			svc.queue.settle([]uint64{m.number}, errNoNumaflow)
		}
		m.body.Free()
	}
	if err != nil {
		return err
	}
	return stream.Send(endOfBatch)
}

// AckFn takes acknowledgements. When its stream ends, no more can come.
func (svc *numaflowService) AckFn(stream sourcepb.Source_AckFnServer) error {
	first, err := stream.Recv()
	if err != nil || !first.GetHandshake().GetSot() {
		return cmp.Or(err, errNoHandshake)
	}
	defer svc.queue.attach(ackStream)()
	success := &sourcepb.AckResponse_Result{Success: &emptypb.Empty{}}
	err = stream.Send(&sourcepb.AckResponse{Result: success, Handshake: &sourcepb.Handshake{Sot: true}})
	for err == nil {
		var ack *sourcepb.AckRequest
		ack, err = stream.Recv()
		if err == nil {
			svc.queue.settle(svc.numbersOf(ack.GetRequest().GetOffsets()), nil)
			err = stream.Send(&sourcepb.AckResponse{Result: success})
		}
	}
	return endOfStream(err)
}

// NackFn leaves it to the senders to try again.
func (svc *numaflowService) NackFn(_ context.Context, nack *sourcepb.NackRequest) (*sourcepb.NackResponse, error) {
	var numbers []uint64
	for _, request := range nack.GetRequest() {
		numbers = append(numbers, svc.numbersOf(request.GetOffsets())...)
	}
	svc.queue.settle(numbers, errNacked)
	return &sourcepb.NackResponse{Result: &sourcepb.NackResponse_Result{Success: &emptypb.Empty{}}}, nil
}

// numbersOf leaves out the offsets that another process gave.
func (svc *numaflowService) numbersOf(offsets []*sourcepb.Offset) []uint64 {
	numbers := make([]uint64, 0, len(offsets))
	for _, offset := range offsets {
		if number, ours := bytes.CutPrefix(offset.GetOffset(), svc.process[:]); ours && len(number) == 8 {
			numbers = append(numbers, binary.BigEndian.Uint64(number))
		}
	}
	return numbers
}

// PendingFn gives Numaflow's autoscaler the backlog.
func (svc *numaflowService) PendingFn(context.Context, *emptypb.Empty) (*sourcepb.PendingResponse, error) {
	return &sourcepb.PendingResponse{Result: &sourcepb.PendingResponse_Result{Count: int64(svc.queue.pending())}}, nil
}

// PartitionsFn names the one partition, which is the pod's.
func (svc *numaflowService) PartitionsFn(context.Context, *emptypb.Empty) (*sourcepb.PartitionsResponse, error) {
	return &sourcepb.PartitionsResponse{Result: &sourcepb.PartitionsResponse_Result{Partitions: []int32{svc.replica}}}, nil
}

// IsReady is true from the start, as Numaflow asks before it reads.
func (*numaflowService) IsReady(context.Context, *emptypb.Empty) (*sourcepb.ReadyResponse, error) {
	return &sourcepb.ReadyResponse{Ready: true}, nil
}

func endOfStream(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
