package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"
	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/source"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
)

const (
	defaultListenAddress = "127.0.0.1:4318"
	defaultGRPCAddress   = "127.0.0.1:4317"
	freeAddress          = "127.0.0.1:0"
)

// listenFlag is --listen, whose value is optional. The address is empty when the
// flag is absent.
type listenFlag struct{ address string }

// IsBool tells kong that the flag may stand alone.
func (*listenFlag) IsBool() bool { return true }

// Decode takes the address, if one follows.
func (l *listenFlag) Decode(ctx *kong.DecodeContext) (err error) {
	address := defaultListenAddress
	if ctx.Scan.Peek().IsValue() {
		address = ctx.Scan.Pop().String()
	}
	l.address, err = onLoopback(address)
	return err
}

// onLoopback completes an address, and refuses all but loopback: by default the
// endpoint has no authentication.
func onLoopback(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if err != nil || !net.ParseIP(host).IsLoopback() {
		return "", fmt.Errorf("%q is not a loopback address with a port, such as %s", address, defaultListenAddress)
	}
	return net.JoinHostPort(host, port), nil
}

// listen runs the source in front of the rig until ctx ends.
func listen(ctx context.Context, address string, environ []string, r *rig, out *printer) error {
	receiver, scheme, err := openSource(address, environ, r, out)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	running, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() {
		stopped <- receiver.Run(running)
		stop()
	}()
	numaflow, err := numaflowtest.DialSource(running, r.cfg.SocketDir)
	if err == nil {
		out.services(r)
		overGRPC, overHTTP := receiver.Addrs()
		if overGRPC != "" {
			out.note("OTLP/gRPC %s://%s", scheme, overGRPC)
		}
		out.note("OTLP/HTTP %s://%s", scheme, overHTTP)
		err = numaflow.Forward(running, func(ctx context.Context, batch []numaflowtest.Message) ([]numaflowtest.Result, error) {
			return show(ctx, batch, r, out), nil
		})
		_ = numaflow.Close()
	}
	stop()
	return cmp.Or(<-stopped, err)
}

// openSource opens the source's ports, and gives the scheme of their URLs. Unless a
// setting says otherwise, gRPC has its usual port if HTTP has its own and nothing else,
// such as a trace viewer, has taken it.
func openSource(address string, environ []string, r *rig, out *printer) (receiver *source.Source, scheme string, err error) {
	// The rig has warned of what is odd in the settings.
	settings, err := config.LoadSource(slices.Concat(r.platform.Environ(numaflowtest.SourceVertex), environ), slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, "", err
	}
	cfg := settings.Source
	cfg.HTTPAddr, cfg.SocketDir = address, r.cfg.SocketDir
	cfg.Observe = func(o source.Outcome) {
		if o.Refusal != nil {
			out.warn("refused a request over %s: %s", o.Protocol, o.Refusal.Text)
		}
	}
	chosen := config.Getenv(environ)("OTELSINK_OTLP_GRPC_ADDR") != ""
	switch {
	case !chosen && address == defaultListenAddress:
		cfg.GRPCAddr = defaultGRPCAddress
	case !chosen:
		cfg.GRPCAddr = freeAddress
	case cfg.GRPCAddr != "":
		cfg.GRPCAddr, err = onLoopback(cfg.GRPCAddr)
	}
	if err != nil {
		return nil, "", fmt.Errorf("OTLP_GRPC_ADDR: %w", err)
	}
	receiver, err = source.New(cfg)
	if !chosen && errors.Is(err, syscall.EADDRINUSE) {
		cfg.GRPCAddr = freeAddress
		receiver, err = source.New(cfg)
	}
	if cfg.TLS != nil {
		return receiver, "https", err
	}
	return receiver, "http", err
}

// show passes messages through the sink and prints their records. One that the sink
// could not write is nacked, so that its sender tries again.
func show(ctx context.Context, batch []numaflowtest.Message, r *rig, out *printer) []numaflowtest.Result {
	results := make([]numaflowtest.Result, len(batch))
	for i, m := range batch {
		name := m.Headers[otlp.SignalHeader] + " request"
		o, err := r.deliver(ctx, m)
		if err == nil {
			err = out.outcome(r, name, o, math.MaxInt) // if this fails, the records are in Kafka all the same
		} else {
			results[i].Status = sinkpb.Status_NACK
		}
		if err != nil {
			out.warn("%s: %v", name, err)
		}
	}
	return results
}
