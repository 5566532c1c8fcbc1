package main

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/otelsink/otelsink/internal/config"
)

// TestMain lets a test run this binary as sinkdev, to send it real signals.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_SINKDEV") != "" {
		main()
	}
	m.Run()
}

func post(t *testing.T, url, contentType string, body []byte, wantCode int) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
	check(t, err)
	req.Header.Set("Content-Type", contentType)
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	check(t, err)
	if got := resp.Header.Get("Content-Type"); resp.StatusCode != wantCode || got != contentType {
		t.Errorf("%s answered %s in %s, want %d: %s", url, resp.Status, got, wantCode, reply)
	}
	return string(reply)
}

func TestListen(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		self, err := os.Executable()
		check(t, err)
		cmd := exec.CommandContext(t.Context(), self, "--listen", "127.0.0.1:0", "--json", "--format=schema-registry-protobuf", "--otlp-max-request-bytes=1MiB")
		cmd.Env = []string{"RUN_AS_SINKDEV=1"}
		stdout, err := cmd.StdoutPipe()
		check(t, err)
		stderr, err := cmd.StderrPipe()
		check(t, err)
		check(t, cmd.Start())

		var banner, url string
		for lines := bufio.NewScanner(stderr); url == "" && lines.Scan(); {
			banner += lines.Text() + "\n"
			_, url, _ = strings.Cut(lines.Text(), "OTLP/HTTP ")
		}
		contains(t, banner, "broker    127.0.0.1:", "registry  http://127.0.0.1:")
		records := bufio.NewScanner(stdout)
		landed := func(want string) {
			t.Helper()
			records.Scan()
			jsonLines(t, records.Text(), 1)
			contains(t, records.Text(), want)
		}

		exporter, err := otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL(url+"/v1/traces"))
		check(t, err)
		check(t, exporter.ExportSpans(t.Context(), tracetest.SpanStubs{{Name: "from the SDK"}}.Snapshots()))
		check(t, exporter.Shutdown(t.Context()))
		landed("from the SDK")

		_, rest, _ := strings.Cut(banner, "OTLP/gRPC ")
		exporter, err = otlptracegrpc.New(t.Context(), otlptracegrpc.WithEndpointURL(strings.Fields(rest)[0]))
		check(t, err)
		check(t, exporter.ExportSpans(t.Context(), tracetest.SpanStubs{{Name: "over gRPC"}}.Snapshots()))
		check(t, exporter.Shutdown(t.Context()))
		landed("over gRPC")

		post(t, url+"/v1/metrics", "application/json", []byte("{"), http.StatusOK)
		contains(t, post(t, url+"/v1/logs", "application/x-protobuf", make([]byte, 1<<20+1), http.StatusRequestEntityTooLarge), "OTLP_MAX_REQUEST_BYTES")
		if reply := post(t, url+"/v1/logs", "application/json", []byte(logsPayload("plain")), http.StatusOK); reply != "{}" {
			t.Errorf("the reply is %q", reply)
		}
		landed("plain")

		check(t, cmd.Process.Signal(signal))
		if records.Scan() {
			t.Errorf("a record too many: %s", records.Text())
		}
		complaints, err := io.ReadAll(stderr)
		check(t, err)
		contains(t, string(complaints), "sinkdev: metrics request: ", "refused a request over http")
		check(t, cmd.Wait())
	}
}

func TestListenAddress(t *testing.T) {
	for args, want := range map[string]string{
		"--listen":                defaultListenAddress,
		"--listen --json":         defaultListenAddress,
		"--listen :9":             "127.0.0.1:9",
		"--listen=localhost:9":    "127.0.0.1:9",
		"--listen [::1]:9 --json": "[::1]:9",
		"--listen 0.0.0.0:9":      "",
		"--listen 4318":           "",
	} {
		var c cli
		_, _, err := config.Parse(&c, "sinkdev", "", strings.Fields(args), nil, io.Discard, io.Discard)
		if c.Listen.address != want || (err != nil) != (want == "") {
			t.Errorf("%s gave %q, %v; want %q", args, c.Listen.address, err, want)
		}
	}
	_, stderr := sinkdev(t, 2, "", "a.json", "--listen=127.0.0.1:0")
	contains(t, stderr, "takes no files")
	_, stderr = sinkdev(t, 1, "", "--listen=127.0.0.1:0", "--otlp-grpc-addr=0.0.0.0:0")
	contains(t, stderr, "not a loopback address")
}
