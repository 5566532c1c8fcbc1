//go:build integration

package integration

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// An exporter makes one try at sending OTLP to the source.
type exporter func(convert.Signal, numaflowtest.Message) error

// errRetryable marks what OTLP tells a sender to try again. Any other error loses data.
var errRetryable = errors.New("retryable")

// export tries until the answer is final, and counts the tries.
func (e *example) export(try exporter, signal convert.Signal, m numaflowtest.Message) (tries int, err error) {
	for {
		tries++
		err = try(signal, m)
		if !errors.Is(err, errRetryable) || e.Ctx.Err() != nil {
			return tries, err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (e *example) exportSpans(m numaflowtest.Message) error {
	_, err := e.export(e.overHTTP, convert.Traces, m)
	return err
}

func (e *example) overHTTP(signal convert.Signal, m numaflowtest.Message) error {
	m.Headers = maps.Collect(maps.All(m.Headers))
	m.Headers["Content-Type"] = "application/x-protobuf"
	return e.postOnce("http://otelsink:4318/v1/"+signal.String(), m)
}

func (e *example) postOnce(url string, m numaflowtest.Message) error {
	request, err := http.NewRequestWithContext(e.Ctx, http.MethodPost, url, bytes.NewReader(m.Value))
	if err != nil {
		return err
	}
	for key, value := range m.Headers {
		request.Header.Set(key, value)
	}
	response, err := e.source.HTTP.Do(request)
	if err != nil {
		return errors.Join(errRetryable, err)
	}
	_ = response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusServiceUnavailable:
		return errRetryable
	}
	return fmt.Errorf("the source answered %s", response.Status)
}

// post sends to Numaflow's own HTTP source.
func (e *example) post(m numaflowtest.Message) error {
	try := func(_ convert.Signal, m numaflowtest.Message) error { return e.postOnce(sourceURL, m) }
	_, err := e.export(try, convert.Traces, m)
	return err
}

var exportMethods = map[convert.Signal]string{
	convert.Traces:  "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
	convert.Metrics: "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
	convert.Logs:    "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
}

// overGRPC returns an exporter with a connection that lasts until the test ends.
func (e *example) overGRPC() exporter {
	conn, err := grpc.NewClient("passthrough:///otelsink:4317", grpc.WithContextDialer(e.source.Dial), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(e.t, err)
	e.t.Cleanup(func() { _ = conn.Close() })
	return func(signal convert.Signal, m numaflowtest.Message) error {
		// A message's unknown fields are sent as they are.
		request := new(emptypb.Empty)
		request.ProtoReflect().SetUnknown(m.Value)
		err := conn.Invoke(metadata.NewOutgoingContext(e.Ctx, metadata.New(m.Headers)), exportMethods[signal], request, new(emptypb.Empty))
		if status.Code(err) == codes.Unavailable {
			conn.ResetConnectBackoff()
			return errors.Join(errRetryable, err)
		}
		return err
	}
}
