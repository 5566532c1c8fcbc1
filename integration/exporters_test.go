package integration

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

func TestExportersExampleInAnotherModule(t *testing.T) {
	binary := buildElsewhere(t, "examples/exporters/main.go")
	s := newScene(t)
	cmd := exec.CommandContext(s.Ctx, binary, "-brokers", s.broker.addr)
	cmd.Env = []string{}
	for _, signal := range signals {
		cmd.Args = append(cmd.Args, "-"+signal.String()+"-topic", s.Topic(signal))
	}
	if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
		t.Fatalf("error %v, output:\n%s", err, out)
	}

	only := func(signal convert.Signal) any {
		records := s.Read(s.Topic(signal))
		if len(records) != 1 {
			t.Fatalf("%d records of %s, want 1", len(records), signal)
		}
		record, err := otlptest.DecodeRecord(signal, convert.FormatJSON, records[0].Value)
		must(t, err)
		return record
	}
	span := only(convert.Traces).(*otelv1.Span)
	if span.Name != "place order" || len(span.SpanId) != 8 {
		t.Errorf("the span is %v", span)
	}
	log := only(convert.Logs).(*otelv1.LogRecord)
	if log.EventName != "order.placed" || len(log.Body.GetKvlistValue().GetValues()) != 2 || !bytes.Equal(log.SpanId, span.SpanId) {
		t.Errorf("the log is %v", log)
	}
	metric := only(convert.Metrics).(*otelv1.Metric)
	points := metric.GetSum().GetDataPoints()
	if len(points) != 1 || points[0].GetAsInt() != 1 || len(points[0].Exemplars) != 1 || !bytes.Equal(points[0].Exemplars[0].SpanId, span.SpanId) {
		t.Errorf("the metric is %v", metric)
	}
}

// buildElsewhere builds a copy of a program in a module that cannot import this
// one's internal packages. That module starts from this one's go.mod and go.sum,
// so that it needs no other versions.
func buildElsewhere(t *testing.T, program string) string {
	const module = "github.com/otelsink/otelsink"
	root, err := filepath.Abs("..")
	must(t, err)
	dir := t.TempDir()
	for _, name := range []string{program, "go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, filepath.Base(name)), text, 0o600))
	}
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/checkout", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + root},
		{"build", "-buildvcs=false", "-o", "program"},
	} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
	}
	return filepath.Join(dir, "program")
}
