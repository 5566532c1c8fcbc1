package wholepod

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/bench/internal/input"
	"github.com/otelsink/otelsink/pkg/convert"
)

// requestsOf cuts the trace capture into requests of so many spans, in its own order.
func requestsOf(b *testing.B, spans int) (requests [][]byte) {
	shared := os.Getenv("OTELSINK_TEST_SHARED")
	if shared == "" {
		b.Skip("OTELSINK_TEST_SHARED does not name the folder of the captures")
	}
	captured, err := input.Spec{Signal: convert.Traces, Capture: filepath.Join(shared, "corpus/stef/astronomy-oteltraces.zst")}.Load()
	must(b, err)
	request, count := new(tracepb.TracesData), 0
	for _, payload := range captured {
		var whole tracepb.TracesData
		must(b, proto.Unmarshal(payload.Bytes, &whole))
		for _, fromResource := range whole.ResourceSpans {
			var resource *tracepb.ResourceSpans
			for _, fromScope := range fromResource.ScopeSpans {
				for rest := fromScope.Spans; len(rest) > 0; {
					if resource == nil {
						resource = &tracepb.ResourceSpans{Resource: fromResource.Resource, SchemaUrl: fromResource.SchemaUrl}
						request.ResourceSpans = append(request.ResourceSpans, resource)
					}
					n := min(len(rest), spans-count)
					resource.ScopeSpans = append(resource.ScopeSpans, &tracepb.ScopeSpans{Scope: fromScope.Scope, SchemaUrl: fromScope.SchemaUrl, Spans: rest[:n]})
					rest, count = rest[n:], count+n
					if count == spans {
						encoded, err := proto.Marshal(request)
						must(b, err)
						requests, request, resource, count = append(requests, encoded), new(tracepb.TracesData), nil, 0
					}
				}
			}
		}
	}
	return requests
}

// An endpoint is where a contender takes OTLP/HTTP.
type endpoint struct {
	client *http.Client
	url    string
}

// post tries a request until it is taken, as an exporter would, for up to a minute.
func (e endpoint) post(b *testing.B, body []byte) bool {
	var last any
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		response, err := e.client.Post(e.url, "application/x-protobuf", bytes.NewReader(body))
		if err != nil {
			last = err
			continue
		}
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		if response.StatusCode == http.StatusOK {
			return true
		}
		last = response.Status
	}
	b.Errorf("the request was never taken: %v", last)
	return false
}

// send posts n requests from so many senders, each of which waits for its answer, and
// returns the times to answer in order.
func (e endpoint) send(b *testing.B, requests [][]byte, n, senders int) []time.Duration {
	latencies := make([]time.Duration, n)
	var next atomic.Int64
	var sending sync.WaitGroup
	for range senders {
		sending.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				start := time.Now()
				if !e.post(b, requests[i%len(requests)]) {
					return
				}
				latencies[i] = time.Since(start)
			}
		})
	}
	sending.Wait()
	slices.Sort(latencies)
	return latencies
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
