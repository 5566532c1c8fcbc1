// Command sinkdev runs the sink on a laptop. It starts an embedded broker and
// registry, plays Numaflow's side of the sink's socket, and prints what reached
// Kafka.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
)

const description = "Runs otelsink locally, with a stand-in for Numaflow, and prints what reached Kafka. " +
	"Without --brokers it starts its own broker. It logs as text, from level warn, and serves no metrics, unless told otherwise."

type cli struct {
	Files  []string   `arg:"" optional:"" name:"file" help:"Payloads, one to a file; - is standard input. The default is a built-in sample."`
	JSON   bool       `name:"json" help:"Print only the records, one JSON line each."`
	Listen listenFlag `help:"Keep running as an OTLP endpoint on loopback, for gRPC and HTTP. The address for HTTP may follow; the default is 127.0.0.1:4318."`

	Header map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"A header of each file's message, such as otel-input=logs. Repeat it for more."`
	Keys   bool              `help:"Show each record's Kafka key too."`

	Topology numaflowtest.Topology `enum:"monovertex,pipeline" default:"monovertex" help:"Whose spans the stand-in for Numaflow makes: monovertex or pipeline."`
}

// streams are the process's standard streams. The writers must be safe for
// concurrent use.
type streams struct {
	in       io.Reader
	out, err io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Environ(), streams{os.Stdin, os.Stdout, os.Stderr})
	stop()
	os.Exit(code)
}

// run returns the exit code: 1 for a failed run, 2 for a wrong command line.
func run(ctx context.Context, args, environ []string, std streams) int {
	// Defaults for a terminal: a quiet log, no open port, and every message traced;
	// the user's own come later, and so win.
	environ = append([]string{"OTELSINK_LOG_LEVEL=warn", "OTELSINK_LOG_FORMAT=text", "OTELSINK_METRICS_ADDR=off", "OTEL_TRACES_SAMPLER_ARG=1"}, environ...)
	var c cli
	_, environ, err := config.Parse(&c, "sinkdev", description, args, environ, std.out, std.err)
	if errors.Is(err, config.ErrDone) {
		return 0
	}
	if err == nil && c.Listen.address != "" && len(c.Files) > 0 {
		err = errors.New("--listen takes no files")
	}
	if err == nil && c.Listen.address != "" && len(c.Header) > 0 {
		err = errors.New("--header is for files; under --listen each request brings its own")
	}
	out := &printer{out: std.out, err: std.err, json: c.JSON, keys: c.Keys}
	if err != nil {
		out.warn("%v", err)
		return 2
	}
	err = c.run(ctx, environ, std, out)
	if stoppedListening := c.Listen.address != "" && ctx.Err() != nil; err != nil && !stoppedListening {
		out.warn("%v", err)
		return 1
	}
	return 0
}

func (c *cli) run(ctx context.Context, environ []string, std streams, out *printer) error {
	r := &rig{platform: numaflowtest.Platform{Topology: c.Topology, Name: "sinkdev"}}
	if !c.JSON && c.Listen.address == "" {
		recorder := new(numaflowtest.Recorder)
		r.exporters = append(r.exporters, recorder)
		defer func() { out.waterfall(recorder.GetSpans()) }() // after close, which flushes the spans
	}
	defer r.close()
	if err := r.start(ctx, environ, config.Logger(environ, std.err)); err != nil {
		return err
	}
	if c.Listen.address != "" {
		return listen(ctx, c.Listen.address, environ, r, out)
	}
	return sendAll(ctx, inputsOf(c.Files, std.in), c.Header, r, out)
}
