package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

var oneLog = []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"private text"}}]}]}]}`)

func TestUsage(t *testing.T) {
	for _, tc := range []struct {
		args           string
		status         int
		stdout, stderr string
	}{
		{"--help", 0, "$OTELSINK_BROKERS", ""},
		{"--version", 0, "sink ", ""},
		{"--broker=x", exitUsage, "", "unknown flag --broker"},
		{"--format=avro", exitUsage, "", "such as kafka:9092\nsink: OTELSINK_FORMAT (--format)"},
		{"serve", exitUsage, "", "sink: OTELSINK_BROKERS (--brokers): required"},
	} {
		var stdout, stderr bytes.Buffer
		status := run(t.Context(), strings.Fields(tc.args), process{stdout: &stdout, stderr: &stderr})
		if status != tc.status || !strings.Contains(stdout.String(), tc.stdout) || !strings.Contains(stderr.String(), tc.stderr) {
			t.Errorf("sink %s: status %d\nstdout: %s\nstderr: %s", tc.args, status, &stdout, &stderr)
		}
	}
}

func TestFakesAreNotLinked(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for dep := range strings.FieldsSeq(string(deps)) {
		if strings.HasSuffix(dep, "fake") || strings.Contains(dep, "otelsink") && strings.HasSuffix(dep, "test") {
			t.Errorf("the sink links %s", dep)
		}
	}
}

// wantExit waits for the process, checks that it logged only JSON lines and no
// payload, and returns the log.
func wantExit(t *testing.T, p *sinktest.Process, want int) string {
	t.Helper()
	status, log := p.Wait()
	if status != want || log == "" || strings.Contains(log, "private text") {
		t.Errorf("status %d, want %d; log:\n%s", status, want, log)
	}
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("log line is not JSON: %q", line)
		}
	}
	return log
}

func TestBinary(t *testing.T) {
	binary := sinktest.Build(t, "-ldflags=-X github.com/otelsink/otelsink/internal/config.version=v9.8.7")

	t.Run("stamped version", func(t *testing.T) {
		if out, err := exec.Command(binary, "--version").Output(); err != nil || string(out) != "sink v9.8.7\n" {
			t.Errorf("got %q, %v", out, err)
		}
	})

	t.Run("SIGTERM finishes the batch in flight", func(t *testing.T) {
		rig := sinktest.NewFake(t)
		sink := rig.Exec(binary)
		stream := sink.Dial()
		held, release := rig.HoldProduce()
		answered := make(chan struct{})
		go func() {
			defer close(answered)
			results, err := stream.Send(rig.Ctx, sinktest.Messages(oneLog))
			if err != nil || results[0].Status != sinkpb.Status_SUCCESS {
				t.Errorf("got %v, %v", results, err)
			}
		}()
		select {
		case <-held:
		case <-answered:
			t.Fatal("answered before the broker saw a record")
		}
		sink.Signal(syscall.SIGTERM)
		release()
		<-answered
		_ = stream.Close()
		wantExit(t, sink, 0)
		if n := len(rig.Read(rig.Topic(convert.Logs))); n != 1 {
			t.Errorf("%d records, want 1", n)
		}
	})

	t.Run("serves and stops while Kafka is down", func(t *testing.T) {
		rig := sinktest.NewFake(t)
		rig.Cluster.Close()
		sink := rig.Exec(binary, "OTELSINK_TIMEOUT=100ms", "NUMAFLOW_UD_CONTAINER_TYPE=fb-udsink")
		sink.Options.ContainerType = "fb-udsink"
		stream := sink.Dial()
		stream.Expect(sinkpb.Status_FAILURE, sinktest.Messages(oneLog))
		_ = stream.Close()
		sink.Signal(syscall.SIGTERM)
		wantExit(t, sink, 0)
	})

	t.Run("a server error is a failure", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		sink := sinktest.NewFake(t).Exec(binary, "OTELSINK_SOCKET_DIR="+file)
		if log := wantExit(t, sink, exitFailure); !strings.Contains(log, "not a directory") {
			t.Errorf("the log does not name the cause:\n%s", log)
		}
	})
}
