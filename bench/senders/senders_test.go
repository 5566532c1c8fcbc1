// Package senders_test has the Go SDK's and the Collector's OTLP exporters deliver
// through the source, a stand-in for Numaflow and the sink. It is in this module to
// keep those exporters out of the main one.
package senders_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/source"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs a source in front of a sink that writes protobuf batches. It
// clears the user's OpenTelemetry settings, which could send data elsewhere.
func start(t *testing.T) (*sinktest.Rig, *sinktest.Source) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	rig := sinktest.NewFake(t)
	cfg := rig.Config(convert.FormatProtobuf)
	cfg.Set("LAYOUT", "batch")
	stream := rig.Start(cfg).Dial()
	front := sinktest.StartSource(t, source.Config{})
	front.ForwardTo(stream.Write)
	return rig, front
}

// stored returns the spans, logs or points that a signal's topic holds, sorted.
func stored(t *testing.T, rig *sinktest.Rig, signal convert.Signal) (all []string) {
	t.Helper()
	for _, record := range rig.Read(rig.Topic(signal)) {
		leaves, err := otlptest.Leaves(signal, record.Value)
		must(t, err)
		all = append(all, leaves...)
	}
	slices.Sort(all)
	return all
}
