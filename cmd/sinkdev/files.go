package main

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/tail"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
)

const (
	summaryRecords   = 10 // listed for each file
	progressInterval = 2 * time.Second
)

//go:embed sample
var sample embed.FS

var errTooLarge = errors.New("too large: Numaflow passes at most 64 MiB in one message, so split or compress it")

// An inputFile is one payload, not yet read.
type inputFile struct {
	name string
	open func() (io.ReadCloser, error)
}

// inputsOf lists the named files or, if there are none, the sample.
func inputsOf(files []string, stdin io.Reader) []inputFile {
	var inputs []inputFile
	for _, name := range files {
		in := inputFile{name, func() (io.ReadCloser, error) { return os.Open(name) }}
		if name == "-" {
			in = inputFile{"standard input", func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil }}
		}
		inputs = append(inputs, in)
	}
	if len(files) == 0 {
		for _, signal := range otlp.Signals {
			inputs = append(inputs, inputFile{"sample " + signal.String(), func() (io.ReadCloser, error) {
				return sample.Open("sample/" + signal.String() + ".json")
			}})
		}
	}
	return inputs
}

// message reads the input whole. It gives up when ctx ends, since standard input
// may never do so.
func (in inputFile) message(ctx context.Context, headers map[string]string) (numaflowtest.Message, error) {
	m := numaflowtest.Message{ID: newID(), Headers: headers, EventTime: time.Now()}
	var data []byte
	done := make(chan error, 1)
	go func() {
		f, err := in.open()
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(f, numaflowtest.MaxMessageBytes))
			_ = f.Close()
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return m, context.Cause(ctx)
	case err := <-done:
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return m, pathErr.Err // the caller names the file
		}
		m.Value = data
		if !m.Fits() {
			return m, errTooLarge
		}
		return m, err
	}
}

// newID gives a message ID that no other run shares.
func newID() string { return "sinkdev-" + rand.Text() + "-0" }

// sendAll sends the inputs in order. It goes on past an invalid one, and stops
// when the sink or Kafka fails.
func sendAll(ctx context.Context, inputs []inputFile, headers map[string]string, r *rig, out *printer) error {
	if !out.json {
		out.services(r)
	}
	var current atomic.Int64
	defer every(progressInterval, func() {
		i := current.Load()
		out.warn("working on %s (%d of %d)", inputs[i].name, i+1, len(inputs))
	})()

	bad, totals := 0, map[otlp.Signal]int{}
	for i, in := range inputs {
		current.Store(int64(i))
		var o outcome
		m, err := in.message(ctx, headers)
		if err != nil && ctx.Err() == nil {
			o.causes = []string{err.Error()}
		} else if o, err = r.deliver(ctx, m); err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		if err := out.outcome(r, in.name, o, summaryRecords); err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		bad += min(len(o.causes), 1)
		for _, rec := range o.records {
			totals[rec.item.Signal]++
		}
	}
	if !out.json {
		metric := map[bool]string{false: "metric", true: "data point"}[r.cfg.Output.Layout.ByPoint]
		out.note("")
		out.note("Read back from Kafka: %s, %s, %s.",
			tail.Count(totals[otlp.Traces], "span"), tail.Count(totals[otlp.Metrics], metric), tail.Count(totals[otlp.Logs], "log"))
	}
	if bad > 0 {
		return fmt.Errorf("%d of %s failed", bad, tail.Count(len(inputs), "input"))
	}
	return nil
}

// every calls f at each interval until stop returns.
func every(interval time.Duration, f func()) (stop func()) {
	done := make(chan struct{})
	go func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-tick:
				f()
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}
