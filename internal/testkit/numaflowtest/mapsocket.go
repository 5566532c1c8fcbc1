package numaflowtest

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	mappb "github.com/numaproj/numaflow-go/pkg/apis/proto/map/v1"
	"google.golang.org/grpc"
)

// MapSocket returns a [Platform.Map] that calls the unary map UDF at map.sock in
// socketDir. Each call opens its own stream, and waits for the socket until its
// context ends. The UDF must give exactly one result; tags are ignored.
func MapSocket(socketDir string) func(context.Context, Message) (Message, error) {
	return func(ctx context.Context, m Message) (Message, error) {
		conn, err := connect(filepath.Join(socketDir, "map.sock"))
		if err != nil {
			return m, err
		}
		defer func() { _ = conn.Close() }()
		stream, err := mappb.NewMapClient(conn).MapFn(ctx, grpc.WaitForReady(true))
		if err != nil {
			return m, fatalf("opening the stream: %w", err)
		}
		r := newTry(time.Now(), 0).request(&m).GetRequest()
		delete(r.GetMetadata().GetSysMetadata(), "sink")
		var reply *mappb.MapResponse
		for _, request := range []*mappb.MapRequest{
			{Handshake: &mappb.Handshake{Sot: true}},
			{Id: m.ID, Request: &mappb.MapRequest_Request{Keys: m.Keys, Value: m.Value, Headers: m.Headers, EventTime: r.GetEventTime(), Metadata: r.GetMetadata()}},
		} {
			_ = stream.Send(request) // the receive gives the cause of a failure
			if reply, err = stream.Recv(); err != nil {
				return m, fatalf("the stream broke: %w", err)
			}
		}
		if n := len(reply.GetResults()); n != 1 {
			return m, fmt.Errorf("%d results for message %q, and the stand-in carries exactly one", n, m.ID)
		}
		m.Keys, m.Value = reply.GetResults()[0].GetKeys(), reply.GetResults()[0].GetValue()
		return m, nil
	}
}
