package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func TestWaterfall(t *testing.T) {
	for topology, standIns := range map[string]int{"monovertex": 4, "pipeline": 10} {
		stdout, _ := sinkdev(t, 0, "", "--topology", topology)
		nested := regexp.MustCompile(`numaflow\.` + topology + `\.sink\.write .* stand-in\n +udf\.sink\.process +[0-9.]+ ms \|[ =]+\| otelsink\n`)
		if !nested.MatchString(stdout) || strings.Count(stdout, "| stand-in\n") != standIns {
			t.Errorf("want the sink's span and %d of the stand-in's:\n%s", standIns, stdout)
		}
	}
	_, stderr := sinkdev(t, 2, "", "--topology=ring")
	contains(t, stderr, "monovertex", "pipeline")
}

func TestBothHalvesAreExported(t *testing.T) {
	var received, out, errs capture
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		_, _ = received.Write(body)
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", collector.URL)
	environ := []string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"}
	if code := run(t.Context(), []string{"--json"}, environ, streams{nil, &out, &errs}); code != 0 {
		t.Fatalf("exit %d: %s", code, &errs)
	}
	jsonLines(t, out.String(), sampleRecords)
	for _, name := range []string{"numaflow.monovertex.sink.write", "udf.sink.process"} {
		if n := strings.Count(received.String(), name); n != 3 {
			t.Errorf("got %d of %s for 3 messages", n, name)
		}
	}
}
