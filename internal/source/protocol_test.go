package source_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/otelsink/otelsink/internal/source"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// beforeKafka starts a source in front of a sink and a broker.
func beforeKafka(t *testing.T, cfg source.Config) (*sinktest.Source, *sinktest.Rig) {
	rig := sinktest.NewFake(t)
	stream := rig.Start(rig.Config(convert.FormatJSON)).Dial()
	s := sinktest.StartSource(t, cfg)
	s.ForwardTo(stream.Write)
	return s, rig
}

func wantRecords(t *testing.T, rig *sinktest.Rig, topic string, want int) {
	t.Helper()
	if got := len(rig.Read(topic)); got != want {
		t.Errorf("%s has %d records, want %d", topic, got, want)
	}
}

func TestHTTPAnswers(t *testing.T) {
	const json, protobuf, limit = "application/json", "application/x-protobuf", 64 << 10
	s, rig := beforeKafka(t, source.Config{MaxRequestBytes: limit})
	for _, c := range []struct {
		method, path, contentType, encoding, body string
		status                                    int
		answerType, answer                        string
	}{
		{"POST", "/v1/traces", protobuf, "", string(otlptest.Numbered(convert.Traces, 0, 1)), 200, protobuf, ""},
		{"POST", "/v1/metrics", protobuf, "", string(otlptest.Numbered(convert.Metrics, 0, 1)), 200, protobuf, ""},
		{"POST", "/v1/logs", "Application/JSON; charset=utf-8", "", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{}]}]}]}`, 200, json, "{}"},
		{"POST", "/v1/logs", protobuf, "", "", 200, protobuf, ""},
		{"POST", "/logs", "text/plain", "", "one\ntwo\n", 200, json, "{}"},
		{"POST", "/api/v2/spans", json, "", `[{"traceId":"0af7651916cd43dd","id":"b7ad6b7169203331","name":"a","timestamp":1}]`, 202, "", ""},
		{"POST", "/v1/traces", json, "", "{", 200, json, "{}"},
		{"POST", "/v2/traces", json, "", "{}", 404, json, `"the paths are`},
		{"GET", "/v1/traces", json, "", "", 405, json, "POST"},
		{"POST", "/v1/traces", "text/plain", "", "{}", 415, json, "content-type"},
		{"POST", "/v1/traces", protobuf, "br", "", 415, protobuf, "content-encoding"},
		{"POST", "/v1/traces", json, "", strings.Repeat(" ", limit+1), 413, json, "OTLP_MAX_REQUEST_BYTES"},
	} {
		// The second reader hides its length, so that its body is sent in chunks.
		for _, body := range []io.Reader{strings.NewReader(c.body), io.MultiReader(strings.NewReader(c.body))} {
			got, err := exchange(t.Context(), http.DefaultClient, c.method, "http://"+s.HTTPAddr+c.path, body, "Content-Type", c.contentType, "Content-Encoding", c.encoding)
			succeed(t, err)
			matches := got.body == c.answer || c.status >= 400 && strings.Contains(got.body, c.answer)
			if got.status != c.status || got.header.Get("Content-Type") != c.answerType || !matches {
				t.Errorf("%s %s in %s: got %v, want %d %q", c.method, c.path, c.contentType, got, c.status, c.answer)
			}
		}
	}
	wantRecords(t, rig, rig.Topic(convert.Traces), 4)
	wantRecords(t, rig, rig.Topic(convert.Metrics), 2)
	wantRecords(t, rig, rig.Topic(convert.Logs), 6)
	wantRecords(t, rig, rig.DeadLetterTopic(), 2)
}

func TestGRPCServices(t *testing.T) {
	s, rig := beforeKafka(t, source.Config{})
	conn := dialGRPC(t, s.GRPCAddr)
	for signal, method := range map[convert.Signal]string{
		convert.Traces:  exportTraces,
		convert.Metrics: "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
		convert.Logs:    "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
	} {
		var reply []byte
		succeed(t, conn.Invoke(t.Context(), method, otlptest.Numbered(signal, 0, 3), &reply))
		if len(reply) > 0 {
			t.Errorf("the reply is %q", reply)
		}
		wantRecords(t, rig, rig.Topic(signal), 3)
	}
	verdictOf(conn.Invoke(t.Context(), "/other.Service/Export", hello, new([]byte))).is(t, "Unimplemented", "")
}

// A compressor is a grpc.Compressor, which belongs to one connection. Registering one
// for the whole process would replace the source's own.
type compressor struct {
	name string
	open func(io.Writer) io.WriteCloser
}

func (c compressor) Type() string { return c.name }

func (c compressor) Do(w io.Writer, body []byte) error {
	compressing := c.open(w)
	_, _ = compressing.Write(body) // Close has the error
	return compressing.Close()
}

func TestCompression(t *testing.T) {
	s, rig := beforeKafka(t, source.Config{})
	body, want := otlptest.Numbered(convert.Traces, 0, 5), 0
	for _, c := range []compressor{
		{"gzip", func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }},
		{"deflate", func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }},
		{"snappy", func(w io.Writer) io.WriteCloser { return snappy.NewBufferedWriter(w) }},
		{"zstd", func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z }},
	} {
		var compressed bytes.Buffer
		succeed(t, c.Do(&compressed, body))
		httpSender(t, s.HTTPAddr)(t.Context(), compressed.Bytes(), "Content-Encoding", c.name).is(t, "success", "")

		conn, err := grpc.NewClient("passthrough:///"+s.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithCompressor(c)) //nolint:staticcheck // It is the only compressor of one connection.
		succeed(t, err)
		succeed(t, conn.Invoke(t.Context(), exportTraces, body, new([]byte), grpc.ForceCodecV2(verbatim{})))
		succeed(t, conn.Close())
		want += 2 * 5
	}
	wantRecords(t, rig, rig.Topic(convert.Traces), want)
}

func TestSlowSenders(t *testing.T) {
	s := sinktest.StartSource(t, source.Config{ReceiveTimeout: time.Second})
	numaflow := s.Dial()
	stream, err := dialGRPC(t, s.GRPCAddr).NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, exportTraces)
	succeed(t, err)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.HTTPAddr)
	succeed(t, err)
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, "POST /logs HTTP/1.1\r\nHost: a\r\nContent-Length: 100\r\n\r\nonly a part")
	succeed(t, err)

	verdictOf(stream.RecvMsg(new([]byte))).is(t, "retry", "did not arrive")
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	succeed(t, err)
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusServiceUnavailable || s.QueuedBytes() != 0 {
		t.Errorf("the answer is %s, and %d bytes are held", resp.Status, s.QueuedBytes())
	}
	nothingToRead(t, numaflow)
}
