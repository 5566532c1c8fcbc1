package sinktest

import (
	"cmp"
	"context"
	"os"
	"sync"
	"testing"

	"github.com/otelsink/otelsink/internal/source"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
)

// Source is the OTLP source, running in this process.
type Source struct {
	*source.Source
	SocketDir string
	// GRPCAddr and HTTPAddr are host:port.
	GRPCAddr, HTTPAddr string
	// Stop begins the shutdown, as SIGTERM does.
	Stop context.CancelFunc
	// Stopped is closed when the shutdown is over.
	Stopped chan struct{}

	t testing.TB
}

// StartSource serves a source until the test ends. Its addresses default to free
// ports on loopback. It refuses requests until Dial or ForwardTo is called.
func StartSource(t testing.TB, cfg source.Config) *Source {
	t.Helper()
	const freePort = "127.0.0.1:0"
	cfg.GRPCAddr, cfg.HTTPAddr, cfg.SocketDir = cmp.Or(cfg.GRPCAddr, freePort), cmp.Or(cfg.HTTPAddr, freePort), SocketDir(t)
	receiver, err := source.New(cfg)
	if err != nil {
		t.Fatalf("making the source: %v", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Source{Source: receiver, SocketDir: cfg.SocketDir, Stop: stop, Stopped: make(chan struct{}), t: t}
	s.GRPCAddr, s.HTTPAddr = receiver.Addrs()
	go func() {
		defer close(s.Stopped)
		if err := receiver.Run(ctx); err != nil {
			t.Errorf("running the source: %v", err)
		}
	}()
	t.Cleanup(func() { stop(); <-s.Stopped })
	return s
}

// SocketDir makes a folder for sockets. The paths of t.TempDir can be too long for one.
func SocketDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "sink")
	if err != nil {
		t.Fatalf("making the socket's folder: %v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Dial connects the stand-in for Numaflow, for a test that reads and settles by hand.
func (s *Source) Dial() *numaflowtest.Source {
	s.t.Helper()
	return DialSource(s.t, s.SocketDir)
}

// DialSource connects the stand-in to the source in socketDir, until the test ends.
func DialSource(t testing.TB, socketDir string) *numaflowtest.Source {
	t.Helper()
	numaflow, err := numaflowtest.DialSource(t.Context(), socketDir)
	if err != nil {
		t.Fatalf("dialling the source: %v", err)
	}
	t.Cleanup(func() { _ = numaflow.Close() })
	return numaflow
}

// ForwardTo carries the source's messages to write, such as a [Stream]'s Write,
// until the test ends.
func (s *Source) ForwardTo(write func(context.Context, []numaflowtest.Message) ([]numaflowtest.Result, error)) {
	s.t.Helper()
	numaflow := s.Dial()
	var forwarding sync.WaitGroup
	forwarding.Go(func() {
		if err := numaflow.Forward(s.t.Context(), write); err != nil {
			s.t.Errorf("forwarding: %v", err)
		}
	})
	s.t.Cleanup(forwarding.Wait)
}
