package sinker_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func loopback(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func scrape(t *testing.T, addr string) map[string]float64 {
	t.Helper()
	resp, err := http.Get("http://" + addr + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	series := map[string]float64{}
	for line := range strings.Lines(string(body)) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), " "); ok && name != "#" {
			series[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	return series
}

func TestMetricsCountWhatHappened(t *testing.T) {
	t.Parallel()
	free := loopback(t)
	addr := free.Addr().String()
	_ = free.Close()
	rig := sinktest.NewFake(t)
	stream := rig.Exec(sinktest.Build(t), "OTELSINK_METRICS_ADDR="+addr, "NUMAFLOW_MEMORY_LIMIT=1000000000").Dial()

	started := time.Now()
	rig.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed})
	if _, err := stream.Write(rig.Ctx, sinktest.Messages(otlptest.Numbered(convert.Traces, 0, 1))); err != nil {
		t.Fatal(err)
	}
	repaired := []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"` + "\xff" + `"}},{}]}]}]}`)
	stream.Expect(sinkpb.Status_SUCCESS, sinktest.Messages(repaired, bytes.Repeat([]byte{0xff}, 9)))

	logBytes := 0
	for _, record := range rig.Read(rig.Topic(convert.Logs)) {
		logBytes += len(record.Value)
	}
	got := scrape(t, addr)
	for name, want := range map[string]float64{
		`otelsink_messages_total{outcome="written"}`:       2,
		`otelsink_messages_total{outcome="failed"}`:        1,
		`otelsink_messages_total{outcome="dead_lettered"}`: 1,
		`otelsink_messages_total{outcome="dropped"}`:       0,
		`otelsink_records_total{signal="traces"}`:          1,
		`otelsink_records_total{signal="logs"}`:            2,
		`otelsink_record_bytes_total{signal="logs"}`:       float64(logBytes),
		`otelsink_dead_letters_total{reason="malformed"}`:  1,
		`otelsink_forgotten_messages_total`:                0,
		`otelsink_repairs_total`:                           1,
		`otelsink_retries_total`:                           1,
		`otelsink_ack_latency_seconds_count`:               3,
		`otelsink_dead_letters_writable`:                   1,
		`go_gc_gomemlimit_bytes`:                           7.5e8 + 16<<20, // and the ballast
	} {
		if value, ok := got[name]; !ok || value != want {
			t.Errorf("%s = %v (served: %v), want %v", name, value, ok, want)
		}
	}
	if last := got["otelsink_last_success_timestamp_seconds"]; last < float64(started.Unix()) {
		t.Errorf("the last success, %v, is before the test began", last)
	}
}

func TestATakenMetricsPortDoesNotStopTheSink(t *testing.T) {
	t.Parallel()
	sink := sinktest.NewFake(t).Exec(sinktest.Build(t), "OTELSINK_METRICS_ADDR="+loopback(t).Addr().String())
	stream := sink.Dial()
	stream.Deliver(otlptest.Numbered(convert.Logs, 0, 1))
	_ = stream.Close()
	sink.Signal(syscall.SIGTERM)
	if status, log := sink.Wait(); status != 0 || !strings.Contains(log, "metrics are not served") {
		t.Errorf("exit status %d with the log:\n%s", status, log)
	}
}
