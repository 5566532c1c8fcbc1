package main

import (
	"context"
	"encoding/hex"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/numaproj/numaflow-go/pkg/mapper"
	"github.com/twmb/franz-go/pkg/kfake"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"

	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/telemetry"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/pkg/sinker"
)

const traceID, producerSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"

type receiver struct {
	collectorpb.UnimplementedTraceServiceServer
	spans sync.Map // by span ID
}

func (r *receiver) Export(_ context.Context, req *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	for _, resource := range req.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				r.spans.Store(hex.EncodeToString(span.GetSpanId()), span)
			}
		}
	}
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

// path names a span's ancestors and itself, from the producer's span down.
func (r *receiver) path(id string) string {
	found, ok := r.spans.Load(id)
	if !ok {
		return id
	}
	span := found.(*tracepb.Span)
	return r.path(hex.EncodeToString(span.GetParentSpanId())) + " " + span.GetName()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// carry sends a sampled and an unsampled message through the map and the sink,
// and returns when all three parties have flushed their spans.
func carry(t *testing.T, topology numaflowtest.Topology, endpoint string) {
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", endpoint)
	environ := []string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + endpoint}
	log := slog.New(slog.DiscardHandler)
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	check(t, err)
	defer broker.Close()
	dir, err := os.MkdirTemp("", "map") // short enough for a socket's path
	check(t, err)
	defer func() { _ = os.RemoveAll(dir) }()
	settings := []string{"OTELSINK_BROKERS=" + broker.ListenAddrs()[0], "OTELSINK_SOCKET_DIR=" + dir, "OTELSINK_METRICS_ADDR=off"}

	provider, err := telemetry.TracingFromEnv(config.Getenv(environ), log).Provider(t.Context(), "platform")
	check(t, err)
	defer func() { check(t, provider.Shutdown(t.Context())) }()
	platform := numaflowtest.Platform{Provider: provider, Topology: topology, Name: "demo", Map: numaflowtest.MapSocket(dir)}

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	stopped := make(chan error, 2)
	defer func() { stop(); check(t, <-stopped); check(t, <-stopped) }()
	go func() {
		stopped <- sinker.Run(ctx, sinker.Config{Environ: slices.Concat(settings, platform.Environ(numaflowtest.SinkVertex), environ), Logger: log})
	}()
	go func() {
		stopped <- run(ctx, config.Getenv(append(platform.Environ(numaflowtest.MapVertex), environ...)),
			mapper.WithSockAddr(filepath.Join(dir, "map.sock")), mapper.WithServerInfoFilePath(filepath.Join(dir, "mapper-server-info")))
	}()
	sink, err := numaflowtest.Dial(ctx, dir, numaflowtest.Options{})
	check(t, err)
	defer func() { _ = sink.Close() }()

	for _, flags := range []string{"01", "00"} {
		results, err := platform.Carry(ctx, numaflowtest.Message{
			ID: flags, Value: []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"hello"}}]}]}]}`),
			Headers: map[string]string{"traceparent": "00-" + traceID + "-" + producerSpan + "-" + flags, "tenant": "bakery"},
		}, func(ctx context.Context, batch []numaflowtest.Message) ([]numaflowtest.Result, error) {
			if !slices.Equal(batch[0].Keys, []string{"bakery"}) {
				t.Errorf("the map gave the keys %q", batch[0].Keys)
			}
			return sink.Write(ctx, batch)
		})
		check(t, err)
		if results[0].Status != sinkpb.Status_SUCCESS {
			t.Errorf("the sink answered %+v", results[0])
		}
	}
}

func TestMapAndSinkMakeOneTrace(t *testing.T) {
	const vertex = " numaflow.vertex.process"
	for topology, want := range map[numaflowtest.Topology]struct{ spans, mapDepth, sinkDepth int }{
		numaflowtest.MonoVertex: {6, 1, 1}, numaflowtest.Pipeline: {12, 2, 3},
	} {
		t.Run(string(topology), func(t *testing.T) {
			listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
			check(t, err)
			server, got := grpc.NewServer(), new(receiver)
			collectorpb.RegisterTraceServiceServer(server, got)
			go func() { _ = server.Serve(listener) }()
			defer server.Stop()
			carry(t, topology, "http://"+listener.Addr().String())

			var paths []string
			for id, span := range got.spans.Range {
				path := got.path(id.(string))
				if hex.EncodeToString(span.(*tracepb.Span).GetTraceId()) != traceID || !strings.HasPrefix(path, producerSpan) {
					t.Errorf("not in the producer's trace: %s", path)
				}
				paths = append(paths, path)
			}
			prefix := " numaflow." + string(topology)
			if len(paths) != want.spans ||
				!slices.Contains(paths, producerSpan+strings.Repeat(vertex, want.mapDepth)+prefix+".map udf.map.process") ||
				!slices.Contains(paths, producerSpan+strings.Repeat(vertex, want.sinkDepth)+prefix+".sink.write udf.sink.process") {
				t.Errorf("want %d spans with each UDF's under the platform's, got:\n%s", want.spans, strings.Join(paths, "\n"))
			}
		})
	}
}
