package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/alecthomas/kong"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/terminal"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
)

const (
	defaultListenAddress = "127.0.0.1:4318"
	maxBodyBytes         = 2 << 20 // the fixed limit of Numaflow's HTTP source
	shutdownWait         = 2 * time.Second
)

// listenFlag is --listen, whose value is optional. The address is empty when the
// flag is absent.
type listenFlag struct{ address string }

// IsBool tells kong that the flag may stand alone.
func (*listenFlag) IsBool() bool { return true }

// Decode takes the address, if one follows, and refuses all but loopback: the
// endpoint has no authentication.
func (l *listenFlag) Decode(ctx *kong.DecodeContext) error {
	address := defaultListenAddress
	if ctx.Scan.Peek().IsValue() {
		address = ctx.Scan.Pop().String()
	}
	host, port, err := net.SplitHostPort(address)
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if err != nil || !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("%q is not a loopback address with a port, such as %s", address, defaultListenAddress)
	}
	l.address = net.JoinHostPort(host, port)
	return nil
}

// listen serves OTLP/HTTP until ctx ends.
func listen(ctx context.Context, address string, r *rig, out *printer) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	mux := http.NewServeMux()
	for _, signal := range otlp.Signals {
		mux.HandleFunc("POST /v1/"+signal.String(), func(w http.ResponseWriter, req *http.Request) {
			// Not the request's context: a client that hangs up must not end
			// the stream to the sink.
			code, err := export(ctx, signal, req, r, out)
			reply(w, req, code, err)
		})
	}
	out.services(r)
	out.note("OTLP/HTTP http://%s", listener.Addr())

	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	defer func() { _ = server.Close() }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownWait)
		defer cancel()
		_ = server.Shutdown(grace) // whoever is left is cut off by Close
		return nil
	}
}

// export handles one request, and gives its HTTP status and the cause of a
// refusal. OTLP clients retry a 503, and neither a 400 nor a 413.
func export(ctx context.Context, signal otlp.Signal, req *http.Request, r *rig, out *printer) (int, error) {
	name := "POST " + req.URL.Path
	refuse := func(code int, err error) (int, error) {
		out.warn("%s: %v", name, err)
		return code, err
	}
	body, err := io.ReadAll(io.LimitReader(req.Body, maxBodyBytes+1))
	if err != nil {
		return refuse(http.StatusBadRequest, fmt.Errorf("reading the body: %w", err))
	}
	if len(body) > maxBodyBytes {
		return refuse(http.StatusRequestEntityTooLarge, errors.New("the body is over 2 MiB, which Numaflow's HTTP source refuses; send smaller batches"))
	}
	o, err := r.deliver(ctx, sourceMessage(signal, req, body))
	if err != nil {
		return refuse(http.StatusServiceUnavailable, err)
	}
	if err := out.outcome(r, name, o, math.MaxInt); err != nil {
		out.warn("%s: %v", name, err) // the records are in Kafka all the same
	}
	if len(o.causes) > 0 {
		return http.StatusBadRequest, errors.New(strings.Join(o.causes, "; "))
	}
	return http.StatusOK, nil
}

// sourceMessage is the message that Numaflow's HTTP source makes of a request,
// with the signal added, since that source does not pass the path on.
func sourceMessage(signal otlp.Signal, req *http.Request, body []byte) numaflowtest.Message {
	m := numaflowtest.Message{ID: newID(), Value: body, EventTime: time.Now(), Headers: map[string]string{"host": req.Host}}
	for name, values := range req.Header {
		last := values[len(values)-1]
		if !strings.ContainsFunc(last, func(r rune) bool { return r > unicode.MaxASCII }) {
			m.Headers[strings.ToLower(name)] = last
		}
	}
	if millis, err := strconv.ParseInt(m.Headers["x-numaflow-event-time"], 10, 64); err == nil && millis > 0 {
		m.EventTime = time.UnixMilli(millis)
	}
	delete(m.Headers, "authorization")
	delete(m.Headers, "x-numaflow-event-time")
	m.Headers["X-Numaflow-Id"] = cmp.Or(m.Headers["x-numaflow-id"], m.ID)
	m.Headers[otlp.SignalHeader] = signal.String()
	return m
}

// reply answers in the request's encoding: with an empty export response, which
// is the same for every signal, or with a google.rpc.Status.
func reply(w http.ResponseWriter, req *http.Request, code int, cause error) {
	var message proto.Message = &emptypb.Empty{}
	if cause != nil {
		rpcCode := codes.InvalidArgument
		if code == http.StatusServiceUnavailable {
			rpcCode = codes.Unavailable
		}
		message = status.New(rpcCode, terminal.Safe(cause.Error())).Proto()
	}
	contentType, marshal := "application/x-protobuf", proto.Marshal
	if strings.HasPrefix(strings.ToLower(req.Header.Get("Content-Type")), "application/json") {
		contentType, marshal = "application/json", protojson.Marshal
	}
	body, _ := marshal(message) // fails only on invalid UTF-8, which terminalSafe replaces
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(code)
	_, _ = w.Write(body)
}
