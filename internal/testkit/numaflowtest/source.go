package numaflowtest

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	sourcepb "github.com/numaproj/numaflow-go/pkg/apis/proto/source/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

// Source is Numaflow's connection to a user-defined source. One goroutine may
// read while another acknowledges. If a call's context ends, so do both streams.
type Source struct {
	conn   *grpc.ClientConn
	client sourcepb.SourceClient
	reads  sourcepb.Source_ReadFnClient
	acks   sourcepb.Source_AckFnClient
	abort  context.CancelFunc // ends both streams
}

// DialSource waits for a source to appear in socketDir, checks its server-info
// file, calls IsReady and shakes hands on both streams. It waits until ctx ends;
// the streams outlive ctx and last until Close.
func DialSource(ctx context.Context, socketDir string) (*Source, error) {
	const oldestSDK = "0.9.0"
	if err := awaitServerInfo(ctx, filepath.Join(socketDir, "sourcer-server-info"), oldestSDK); err != nil {
		return nil, err
	}
	socket := filepath.Join(socketDir, "source.sock")
	conn, err := connect(socket)
	if err != nil {
		return nil, err
	}
	streamCtx, abort := context.WithCancel(context.WithoutCancel(ctx))
	s := &Source{conn: conn, client: sourcepb.NewSourceClient(conn), abort: abort}
	defer context.AfterFunc(ctx, abort)()
	if err := s.open(streamCtx); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("connecting to %s: %w", socket, cmp.Or(context.Cause(ctx), err))
	}
	return s, nil
}

func (s *Source) open(ctx context.Context) error {
	_, err := s.client.IsReady(ctx, &emptypb.Empty{}, grpc.WaitForReady(true))
	if err != nil {
		return err
	}
	hello := &sourcepb.Handshake{Sot: true}
	s.reads, err = s.client.ReadFn(ctx)
	if err == nil {
		err = shakeHands(s.reads, &sourcepb.ReadRequest{Handshake: hello}, (*sourcepb.ReadResponse).GetHandshake)
	}
	if err == nil {
		s.acks, err = s.client.AckFn(ctx)
	}
	if err == nil {
		err = shakeHands(s.acks, &sourcepb.AckRequest{Handshake: hello}, (*sourcepb.AckResponse).GetHandshake)
	}
	return err
}

func shakeHands[Request, Reply any](stream grpc.BidiStreamingClient[Request, Reply], hello *Request, handshakeOf func(*Reply) *sourcepb.Handshake) error {
	_ = stream.Send(hello) // when a send fails, the receive that follows gives the cause
	reply, err := stream.Recv()
	if err != nil {
		return fatalf("handshake: %w", err)
	}
	if !handshakeOf(reply).GetSot() {
		return fatalf("the handshake's reply does not have sot set")
	}
	return nil
}

// Close cuts the connection, as Numaflow's exit does. Call it before stopping the
// source, whose graceful stop waits for the streams.
func (s *Source) Close() error {
	s.abort()
	return s.conn.Close()
}

// Read asks once for up to most messages. It returns none if the source has none in time.
func (s *Source) Read(ctx context.Context, most int, timeout time.Duration) ([]Message, error) {
	defer context.AfterFunc(ctx, s.abort)()
	_ = s.reads.Send(&sourcepb.ReadRequest{Request: &sourcepb.ReadRequest_Request{NumRecords: uint64(most), TimeoutInMs: uint32(timeout.Milliseconds())}})
	var batch []Message
	for {
		reply, err := s.reads.Recv()
		if err != nil {
			return nil, fatalf("the read stream broke: %w", cmp.Or(context.Cause(ctx), err))
		}
		if reply.GetStatus().GetEot() {
			return batch, nil
		}
		r := reply.GetResult()
		if len(r.GetOffset().GetOffset()) == 0 || r.GetEventTime() == nil {
			return nil, fatalf("a message has no offset or no event time")
		}
		id := fmt.Sprintf("%s-%s-%d-0", SourceVertex, base64.StdEncoding.EncodeToString(r.GetOffset().GetOffset()), r.GetOffset().GetPartitionId())
		batch = append(batch, Message{ID: id, Value: r.GetPayload(), Keys: r.GetKeys(), Headers: r.GetHeaders(), EventTime: r.GetEventTime().AsTime(), Offset: r.GetOffset()})
	}
}

// Ack acknowledges messages, and waits for the source's reply.
func (s *Source) Ack(ctx context.Context, batch ...Message) error {
	defer context.AfterFunc(ctx, s.abort)()
	_ = s.acks.Send(&sourcepb.AckRequest{Request: &sourcepb.AckRequest_Request{Offsets: offsetsOf(batch)}})
	if _, err := s.acks.Recv(); err != nil {
		return fatalf("the ack stream broke: %w", cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

// Nack tells the source that messages were not delivered.
func (s *Source) Nack(ctx context.Context, batch ...Message) error {
	_, err := s.client.NackFn(ctx, &sourcepb.NackRequest{Request: []*sourcepb.NackRequest_Request{{Offsets: offsetsOf(batch)}}})
	return err
}

func offsetsOf(batch []Message) []*sourcepb.Offset {
	offsets := make([]*sourcepb.Offset, len(batch))
	for i, m := range batch {
		offsets[i] = m.Offset
	}
	return offsets
}

// Pending asks for the backlog, as the autoscaler does.
func (s *Source) Pending(ctx context.Context) (int64, error) {
	reply, err := s.client.PendingFn(ctx, &emptypb.Empty{})
	return reply.GetResult().GetCount(), err
}

// Forward carries batches from the source to write, which is usually [Client.Write],
// as a MonoVertex does: it reads again only when a batch is settled. A message whose
// result is Nack is nacked, and the others are acknowledged. If write fails, the
// whole batch is nacked and Forward returns the error. When ctx ends, it returns nil.
func (s *Source) Forward(ctx context.Context, write func(context.Context, []Message) ([]Result, error)) error {
	var err error
	for err == nil {
		err = s.forwardBatch(ctx, write)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (s *Source) forwardBatch(ctx context.Context, write func(context.Context, []Message) ([]Result, error)) error {
	const readBatchSize, readTimeout = 500, time.Second // Numaflow's defaults
	batch, err := s.Read(ctx, readBatchSize, readTimeout)
	if err != nil || len(batch) == 0 {
		return err
	}
	results, err := write(ctx, batch)
	if err != nil {
		_ = s.Nack(ctx, batch...) // the write's error is the cause
		return err
	}
	var written, nacked []Message
	for i, result := range results {
		if result.Status == sinkpb.Status_NACK {
			nacked = append(nacked, batch[i])
		} else {
			written = append(written, batch[i])
		}
	}
	if len(nacked) > 0 {
		err = s.Nack(ctx, nacked...)
	}
	return cmp.Or(err, s.Ack(ctx, written...))
}
