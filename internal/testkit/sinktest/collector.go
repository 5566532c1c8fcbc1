package sinktest

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// Collector receives OTLP traces on loopback. It is safe for concurrent use.
type Collector struct {
	collectorpb.UnimplementedTraceServiceServer

	// GRPC and HTTP are the endpoints' URLs. HTTP takes protobuf only.
	GRPC, HTTP string

	rig     *Rig
	stop    func()
	mu      sync.Mutex
	spans   []Span
	arrived chan struct{} // closed and replaced at each export
	hanging bool
}

// Span is a received span, with the service.name of its resource.
type Span struct {
	*tracepb.Span
	Service string
}

// Collector starts a collector.
func (r *Rig) Collector() *Collector {
	r.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err, "listening for spans")
	c := &Collector{GRPC: "http://" + listener.Addr().String(), rig: r, arrived: make(chan struct{})}
	server := grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/traces", c.post)
	web := httptest.NewServer(mux)
	c.HTTP = web.URL
	c.stop = func() {
		server.Stop()
		web.CloseClientConnections()
		web.Close()
	}
	r.t.Cleanup(c.stop)
	return c
}

// Stop closes both endpoints.
func (c *Collector) Stop() { c.stop() }

// Hang makes the collector keep the spans of later exports but never answer.
func (c *Collector) Hang() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hanging = true
}

// Export implements OTLP's trace service.
func (c *Collector) Export(ctx context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	for _, resource := range request.GetResourceSpans() {
		var service string
		for _, kv := range resource.GetResource().GetAttributes() {
			if kv.GetKey() == "service.name" {
				service = kv.GetValue().GetStringValue()
			}
		}
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.spans = append(c.spans, Span{span, service})
			}
		}
	}
	close(c.arrived)
	c.arrived = make(chan struct{})
	hanging := c.hanging
	c.mu.Unlock()
	if hanging {
		<-ctx.Done()
	}
	return &collectorpb.ExportTraceServiceResponse{}, ctx.Err()
}

func (c *Collector) post(w http.ResponseWriter, r *http.Request) {
	var request collectorpb.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = proto.Unmarshal(body, &request)
	}
	if err == nil {
		_, err = c.Export(r.Context(), &request)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

// Spans waits until at least n spans have arrived, and returns all that have,
// in order of arrival.
func (c *Collector) Spans(n int) []Span {
	c.rig.t.Helper()
	for {
		c.mu.Lock()
		spans, arrived := slices.Clone(c.spans), c.arrived
		c.mu.Unlock()
		if len(spans) >= n {
			return spans
		}
		select {
		case <-arrived:
		case <-c.rig.Ctx.Done():
			c.rig.t.Fatalf("%d spans arrived, want %d", len(spans), n)
		}
	}
}
