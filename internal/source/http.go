package source

import (
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/sidecar"
)

const (
	contentProtobuf = "application/x-protobuf"
	contentJSON     = "application/json"
)

// paths gives the door behind each path.
var paths = map[string]door{
	"/v1/traces":    {otlp.Traces, "otlp"},
	"/v1/metrics":   {otlp.Metrics, "otlp"},
	"/v1/logs":      {otlp.Logs, "otlp"},
	"/api/v2/spans": {otlp.Traces, "zipkin"},
	"/logs":         {otlp.Logs, "logs"},
}

// contentEncodings lists the values of content-encoding that the sink reads.
var contentEncodings = []string{"", "identity", "gzip", "x-gzip", "zstd", "deflate", "zlib", "snappy", "x-snappy-framed", "lz4"}

func (s *Source) httpServer() *http.Server {
	const idleTimeout = 5 * time.Minute
	return &http.Server{
		Handler: http.HandlerFunc(s.handleHTTP), TLSConfig: s.cfg.TLS.Clone(), MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: s.cfg.ReceiveTimeout, IdleTimeout: idleTimeout, WriteTimeout: 2*s.cfg.ReceiveTimeout + s.cfg.Timeout,
		HTTP2:    &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindow, MaxReadFrameSize: blockBytes},
		ErrorLog: slog.NewLogLogger(s.cfg.Logger.Handler(), slog.LevelDebug),
	}
}

func (s *Source) serveHTTP(server *http.Server) error {
	if s.cfg.TLS != nil {
		return server.ServeTLS(s.http, "", "")
	}
	return server.Serve(s.http)
}

func (s *Source) handleHTTP(w http.ResponseWriter, req *http.Request) {
	through := paths[req.URL.Path]
	r := request{source: s, headers: headersOf(req.Header, req.Host, through), Outcome: Outcome{Protocol: "http", Signal: through.signal, Arrived: time.Now()}}
	contentType, _, _ := strings.Cut(strings.ToLower(req.Header.Get("Content-Type")), ";")
	contentType = strings.TrimSpace(contentType)
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(r.Arrived.Add(s.cfg.ReceiveTimeout)) // both HTTP versions support it

	refusal := checkHTTP(req, through, contentType)
	if refusal == nil {
		refusal = r.admit(req.Header.Get("Authorization"))
	}
	if refusal == nil {
		refusal = r.receive(req.Body, req.ContentLength)
	}
	if refusal == nil {
		_ = control.SetReadDeadline(time.Time{})
		refusal = r.deliver(req.Context())
	}
	r.finish(refusal)
	if refusal != nil && req.Header.Get("Expect") == "" {
		// A sender that is still writing would see a broken connection, and not the answer.
		_, _ = io.CopyN(io.Discard, req.Body, sidecar.MaxMessageBytes)
	}
	answerHTTP(w, through, contentType, refusal)
}

func checkHTTP(req *http.Request, through door, contentType string) *Refusal {
	switch {
	case through == door{}:
		return badRequest(http.StatusNotFound, "the paths are "+strings.Join(slices.Sorted(maps.Keys(paths)), ", "))
	case req.Method != http.MethodPost:
		return badRequest(http.StatusMethodNotAllowed, "the method must be POST")
	case through.input == "otlp" && contentType != contentProtobuf && contentType != contentJSON && contentType != "application/protobuf":
		return badRequest(http.StatusUnsupportedMediaType, "the content-type must be "+contentProtobuf+" or "+contentJSON)
	case !slices.Contains(contentEncodings, strings.ToLower(req.Header.Get("Content-Encoding"))):
		return badRequest(http.StatusUnsupportedMediaType, "the content-encoding must be one of "+strings.Join(contentEncodings[1:], ", "))
	}
	return nil
}

// blockBytes is the size of the buffers that a body is read into, which bounds
// what a pool's rounding can waste to the overhead that each request is charged.
const blockBytes = requestOverhead

// receive reads a body of the given length, which is negative if it is not known.
func (r *request) receive(body io.Reader, length int64) *Refusal {
	if refusal := r.expect(max(length, 0)); refusal != nil {
		return refusal
	}
	pool := mem.DefaultBufferPool()
	for left := length; left != 0; {
		size := int64(blockBytes)
		if length > 0 {
			size = min(left, blockBytes)
		}
		block := pool.Get(int(size))
		n, err := fill(body, *block)
		*block = (*block)[:n]
		r.body = append(r.body, mem.NewBuffer(block, pool))
		left -= int64(n)
		if length < 0 {
			if refusal := r.expect(int64(n)); refusal != nil {
				return refusal
			}
		}
		if err == io.EOF {
			break
		}
		if err != nil {
			return errSlowSender
		}
	}
	return nil
}

// fill is io.ReadFull, except that it tells the end of a body from one that is cut short.
func fill(r io.Reader, b []byte) (n int, err error) {
	for n < len(b) && err == nil {
		var more int
		more, err = r.Read(b[n:])
		n += more
	}
	return n, err
}

// answerHTTP answers in the request's encoding: with an empty export response,
// which is the same for every signal, or with a google.rpc.Status.
func answerHTTP(w http.ResponseWriter, through door, contentType string, refusal *Refusal) {
	if refusal == nil && through.input == "zipkin" {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	marshal, body := proto.Marshal, []byte(nil)
	w.Header().Set("Content-Type", contentProtobuf)
	if !strings.HasSuffix(contentType, "protobuf") {
		marshal, body = protojson.Marshal, []byte("{}")
		w.Header().Set("Content-Type", contentJSON)
	}
	if refusal != nil {
		switch refusal.status {
		case http.StatusServiceUnavailable:
			w.Header().Set("Retry-After", strconv.Itoa(int(retryDelay.Seconds())))
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", "Bearer")
		case http.StatusMethodNotAllowed:
			w.Header().Set("Allow", http.MethodPost)
		}
		w.WriteHeader(refusal.status)
		body, _ = marshal(refusal.rpcStatus().Proto()) // its text is valid UTF-8
	}
	_, _ = w.Write(body) // a sender that has gone needs no answer
}
