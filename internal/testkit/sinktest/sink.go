package sinktest

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/sinker"
)

// Config is a sink's configuration, with its settings by name.
type Config struct{ sinker.Config }

func variable(name string) string {
	if strings.HasPrefix(name, "NUMAFLOW_") || strings.HasPrefix(name, "OTEL_") {
		return name
	}
	return "OTELSINK_" + name
}

// Set gives a setting, named without OTELSINK_, the value as fmt.Sprint prints it.
func (c *Config) Set(name string, value any) {
	c.Environ = append(slices.Clip(c.Environ), fmt.Sprint(variable(name), "=", value))
}

// Get returns what a setting was last set to.
func (c *Config) Get(name string) string { return config.Getenv(c.Environ)(variable(name)) }

// Config returns a configuration for the rig's broker and topics that logs to
// the test. It names the registry only if the format needs one.
func (r *Rig) Config(format convert.Format) Config {
	cfg := Config{sinker.Config{Environ: r.environ(), Logger: slog.New(slog.NewTextHandler(r.t.Output(), nil))}}
	cfg.Set("FORMAT", format)
	if format.Framed() {
		cfg.Set("SCHEMA_REGISTRY_URL", r.RegistryURL)
	}
	return cfg
}

// environ returns the settings for the rig's broker and topics.
func (r *Rig) environ() []string {
	return []string{
		"OTELSINK_BROKERS=" + strings.Join(r.Brokers, ","),
		"OTELSINK_METRICS_ADDR=off",
		"OTELSINK_TRACES_TOPIC=" + r.Topic(convert.Traces),
		"OTELSINK_METRICS_TOPIC=" + r.Topic(convert.Metrics),
		"OTELSINK_LOGS_TOPIC=" + r.Topic(convert.Logs),
		"OTELSINK_DEAD_LETTER_TOPIC=" + r.DeadLetterTopic(),
	}
}

// Sink is a running sink.
type Sink struct {
	SocketDir string
	// Options are for the streams that Dial opens from now on.
	Options numaflowtest.Options

	rig     *Rig
	running context.Context // ends, with a cause, when the sink has stopped
}

// Start serves a sink in this process. The test fails if it stops by itself.
func (r *Rig) Start(cfg Config) *Sink {
	r.t.Helper()
	dir := SocketDir(r.t)
	cfg.Set("SOCKET_DIR", dir)
	sink, err := sinker.New(cfg.Config)
	r.must(err, "making the sink")
	serving, stop := context.WithCancel(context.Background())
	running, stopped := context.WithCancelCause(r.Ctx)
	result := make(chan error, 1)
	go func() {
		err := sink.Serve(serving)
		stopped(fmt.Errorf("the sink stopped: %v", err))
		result <- err
	}()
	r.t.Cleanup(func() {
		stop()
		if err := <-result; err != nil {
			r.t.Errorf("serving: %v", err)
		}
		sink.Close(r.Ctx)
	})
	opts := numaflowtest.Options{ContainerType: cfg.Get("NUMAFLOW_UD_CONTAINER_TYPE"), HasFallback: cfg.Get("ON_INVALID") == "fallback"}
	return &Sink{SocketDir: dir, Options: opts, rig: r, running: running}
}

// Stream is one of Numaflow's streams to a sink.
type Stream struct {
	*numaflowtest.Client
	rig *Rig
}

// Dial waits for the sink's socket and opens a stream.
func (s *Sink) Dial() *Stream {
	s.rig.t.Helper()
	client, err := numaflowtest.Dial(s.running, s.SocketDir, s.Options)
	if err != nil {
		s.rig.t.Fatalf("dialling the sink: %v (%v)", err, context.Cause(s.running))
	}
	s.rig.t.Cleanup(func() { _ = client.Close() })
	return &Stream{client, s.rig}
}

// Expect sends a batch once and requires the same status for every message.
func (s *Stream) Expect(want sinkpb.Status, batch []numaflowtest.Message) []numaflowtest.Result {
	s.rig.t.Helper()
	results, err := s.Send(s.rig.Ctx, batch)
	s.rig.must(err, "sending a batch")
	for _, result := range results {
		if result.Status != want {
			s.rig.t.Fatalf("message %s: %s %q, want %s", result.ID, result.Status, result.Err, want)
		}
	}
	return results
}

// Deliver sends payloads as one batch and requires Success at the first try.
func (s *Stream) Deliver(payloads ...[]byte) {
	s.rig.t.Helper()
	s.Expect(sinkpb.Status_SUCCESS, Messages(payloads...))
}

var lastID atomic.Int64

// Messages wraps payloads in messages whose IDs are never repeated.
func Messages(payloads ...[]byte) []numaflowtest.Message {
	batch := make([]numaflowtest.Message, len(payloads))
	for i, payload := range payloads {
		batch[i] = numaflowtest.Message{ID: fmt.Sprintf("out-%d-0-0", lastID.Add(1)), Value: payload}
	}
	return batch
}
