package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"

	"github.com/otelsink/otelsink/bench/internal/input"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// A numaflowDriver sends batches through the stand-in for Numaflow.
type numaflowDriver struct {
	*numaflowtest.Client
	messages []numaflowtest.Message // one for each payload
}

func dialNumaflow(ctx context.Context, dir string, payloads []input.Payload, who contender) (driver, error) {
	client, err := numaflowtest.Dial(ctx, dir, numaflowtest.Options{})
	if err != nil {
		return nil, err
	}
	d := &numaflowDriver{Client: client}
	random := rand.New(rand.NewPCG(*seed, 0))
	for _, p := range payloads {
		traceID := fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
		span := func(flags string) map[string][]byte {
			return map[string][]byte{"traceparent": fmt.Appendf(nil, "00-%s-%016x-%s", traceID, random.Uint64(), flags), "tracestate": nil}
		}
		m := numaflowtest.Message{Value: p.Bytes, EventTime: time.Now()}
		switch who {
		case sdkExporter, straightforwardExporter:
			m.Value = nil // they hold the data already, and the ID says which to export
		case sinkContext, sinkUnsampled:
			m.SysMetadata = map[string]map[string][]byte{"tracing": span("00")}
		case sinkSampled:
			m.SysMetadata = map[string]map[string][]byte{"tracing": span("01"), "tracing_udf": span("01")}
		}
		d.messages = append(d.messages, m)
	}
	return d, nil
}

func (d *numaflowDriver) send(ctx context.Context, indexes []int) error {
	batch := make([]numaflowtest.Message, len(indexes))
	for place, i := range indexes {
		batch[place] = d.messages[i]
		batch[place].ID = fmt.Sprintf("%d-%d", place, i)
	}
	results, err := d.Send(ctx, batch)
	for _, r := range results {
		if r.Status != sinkpb.Status_SUCCESS {
			return fmt.Errorf("%s: %s", r.Status, r.Err)
		}
	}
	return err
}

// An otlpDriver sends a batch as concurrent OTLP requests.
type otlpDriver struct {
	export   func(context.Context, []byte) error
	close    func() error
	payloads []input.Payload
}

var exportMethods = map[convert.Signal]string{
	convert.Traces:  "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
	convert.Metrics: "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
	convert.Logs:    "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
}

func dialOTLP(ctx context.Context, socket, protocol string, spec input.Spec, payloads []input.Payload) (driver, error) {
	connect := func(ctx context.Context, _, _ string) (net.Conn, error) {
		for {
			conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
			if err == nil || ctx.Err() != nil {
				return conn, err
			}
			time.Sleep(10 * time.Millisecond) // it is starting, or its backlog is full
		}
	}
	if protocol == "grpc" {
		conn, err := grpc.NewClient("passthrough:///localhost", grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return connect(ctx, "", "") }),
			grpc.WithDefaultCallOptions(grpc.ForceCodecV2(rawCodec{})))
		if err != nil {
			return nil, err
		}
		export := func(ctx context.Context, body []byte) error {
			return conn.Invoke(ctx, exportMethods[spec.Signal], body, nil)
		}
		return &otlpDriver{export, conn.Close, payloads}, ctx.Err()
	}

	header := http.Header{"Content-Type": {"application/json"}}
	if spec.Encoding == "gzip" {
		header = http.Header{"Content-Type": {"application/x-protobuf"}, "Content-Encoding": {"gzip"}}
	}
	client := &http.Client{Transport: &http.Transport{DialContext: connect, MaxIdleConnsPerHost: *inFlight}}
	export := func(ctx context.Context, body []byte) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/v1/"+spec.Signal.String(), bytes.NewReader(body))
		if err != nil {
			return err
		}
		req.Header = header
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		defer func() { _ = resp.Body.Close() }()
		reply, err := io.ReadAll(resp.Body)
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %q", resp.Status, reply)
		}
		return err
	}
	return &otlpDriver{export, func() error { client.CloseIdleConnections(); return nil }, payloads}, nil
}

func (d *otlpDriver) send(ctx context.Context, indexes []int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(*inFlight)
	for _, i := range indexes {
		group.Go(func() error { return d.export(ctx, d.payloads[i].Bytes) })
	}
	return group.Wait()
}

func (d *otlpDriver) Close() error { return d.close() }

// rawCodec sends bytes that are already protobuf, and ignores the reply.
type rawCodec struct{}

func (rawCodec) Name() string                         { return "proto" }
func (rawCodec) Unmarshal(mem.BufferSlice, any) error { return nil }
func (rawCodec) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(v.([]byte))}, nil
}
