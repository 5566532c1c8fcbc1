package source_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

// A verdict is an answer as an OTLP sender understands it.
type verdict struct {
	// kind is "success", "retry", "too large", or else what came.
	kind string
	text string
}

// A sender exports a body as traces. The headers are pairs of name and value.
type sender func(ctx context.Context, body []byte, headers ...string) verdict

// senders make a sender with a connection of its own, by protocol.
var senders = map[string]func(t testing.TB, s *sinktest.Source) sender{
	"grpc": func(t testing.TB, s *sinktest.Source) sender { return grpcSender(t, s.GRPCAddr) },
	"http": func(t testing.TB, s *sinktest.Source) sender { return httpSender(t, s.HTTPAddr) },
}

const exportTraces = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"

// verbatim is a gRPC codec whose messages are bytes.
type verbatim struct{}

func (verbatim) Name() string { return "proto" }

func (verbatim) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(v.([]byte))}, nil
}

func (verbatim) Unmarshal(data mem.BufferSlice, v any) error {
	*v.(*[]byte) = data.Materialize()
	return nil
}

func dialGRPC(t testing.TB, addr string, options ...grpc.CallOption) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(append(options, grpc.ForceCodecV2(verbatim{}))...))
	succeed(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func grpcSender(t testing.TB, addr string, options ...grpc.CallOption) sender {
	conn := dialGRPC(t, addr, options...)
	return func(ctx context.Context, body []byte, headers ...string) verdict {
		return verdictOf(conn.Invoke(metadata.AppendToOutgoingContext(ctx, headers...), exportTraces, body, new([]byte)))
	}
}

func verdictOf(err error) verdict {
	s := status.Convert(err)
	var delay time.Duration
	for _, detail := range s.Details() {
		delay = detail.(*errdetails.RetryInfo).GetRetryDelay().AsDuration()
	}
	switch {
	case s.Code() == codes.OK:
		return verdict{kind: "success"}
	case s.Code() == codes.Unavailable && delay > 0:
		return verdict{"retry", s.Message()}
	case s.Code() == codes.ResourceExhausted && delay == 0:
		return verdict{"too large", s.Message()}
	}
	return verdict{s.Code().String(), s.Message()}
}

func httpSender(t testing.TB, addr string) sender {
	client := &http.Client{Transport: new(http.Transport)}
	t.Cleanup(client.CloseIdleConnections)
	return func(ctx context.Context, body []byte, headers ...string) verdict {
		headers = append([]string{"Content-Type", "application/x-protobuf"}, headers...)
		got, err := exchange(ctx, client, http.MethodPost, "http://"+addr+"/v1/traces", bytes.NewReader(body), headers...)
		switch {
		case err != nil:
			return verdict{"broken", err.Error()}
		case got.status == http.StatusOK:
			return verdict{"success", got.body}
		case got.status == http.StatusServiceUnavailable && got.header.Get("Retry-After") != "":
			return verdict{"retry", got.body}
		case got.status == http.StatusRequestEntityTooLarge:
			return verdict{"too large", got.body}
		}
		return verdict{http.StatusText(got.status), got.body}
	}
}

type httpAnswer struct {
	status int
	header http.Header
	body   string
}

func exchange(ctx context.Context, client *http.Client, method, url string, body io.Reader, headers ...string) (httpAnswer, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return httpAnswer{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Add(headers[i], headers[i+1])
	}
	resp, err := client.Do(req)
	if err != nil {
		return httpAnswer{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	return httpAnswer{resp.StatusCode, resp.Header, string(text)}, err
}

// start sends in the background.
func (send sender) start(ctx context.Context, body []byte, headers ...string) <-chan verdict {
	answer := make(chan verdict, 1)
	go func() { answer <- send(ctx, body, headers...) }()
	return answer
}

func (v verdict) is(t testing.TB, kind, text string) {
	t.Helper()
	if v.kind != kind || !strings.Contains(v.text, text) {
		t.Fatalf("the answer is %s %q, want %s %q", v.kind, v.text, kind, text)
	}
}

// readOne waits for the next message.
func readOne(t testing.TB, numaflow *numaflowtest.Source) numaflowtest.Message {
	t.Helper()
	batch, err := numaflow.Read(t.Context(), 1, time.Minute)
	if err != nil || len(batch) != 1 {
		t.Fatalf("read %d messages: %v", len(batch), err)
	}
	return batch[0]
}

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
