package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
)

const sampleRecords = 10

// capture is a buffer that can be read while a run writes to it.
type capture struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *capture) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(p)
}

func (o *capture) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}

func sinkdev(t *testing.T, wantCode int, stdin string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs capture
	if code := run(t.Context(), args, nil, streams{strings.NewReader(stdin), &out, &errs}); code != wantCode {
		t.Fatalf("sinkdev %v exited %d, want %d\n%s", args, code, wantCode, &errs)
	}
	return out.String(), errs.String()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%.2000s", want, text)
		}
	}
}

// jsonLines requires that stdout is n JSON objects, one to a line.
func jsonLines(t *testing.T, stdout string, n int) []map[string]any {
	t.Helper()
	var records []map[string]any
	for line := range strings.Lines(stdout) {
		var record map[string]any
		check(t, json.Unmarshal([]byte(line), &record))
		records = append(records, record)
	}
	if len(records) != n {
		t.Fatalf("got %d records, want %d:\n%.2000s", len(records), n, stdout)
	}
	return records
}

func logsPayload(bodies ...string) string {
	var logs []string
	for _, body := range bodies {
		quoted, _ := json.Marshal(body)
		logs = append(logs, fmt.Sprintf(`{"body":{"stringValue":%s}}`, quoted))
	}
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + strings.Join(logs, ",") + `]}]}]}`
}

func broker(t *testing.T, opts ...kfake.Opt) (*kfake.Cluster, string) {
	t.Helper()
	cluster, err := kfake.NewCluster(append(opts, kfake.NumBrokers(1))...)
	check(t, err)
	t.Cleanup(cluster.Close)
	return cluster, "--brokers=" + cluster.ListenAddrs()[0]
}

func TestSampleRunsAnywhere(t *testing.T) {
	deep := filepath.Join(t.TempDir(), strings.Repeat("d", 110))
	check(t, os.Mkdir(deep, 0o700))
	t.Chdir(deep)
	t.Setenv("TMPDIR", deep)
	stdout, stderr := sinkdev(t, 0, "")
	contains(t, stdout, "POST /orders", "(gauge", "(sum,", "(histogram", "(exponential_histogram", "(summary",
		"WARN rye flour", "3 spans, 5 metrics, 2 logs")
	if strings.Contains(stdout, "registry") {
		t.Errorf("a plain format started a registry:\n%s%s", stdout, stderr)
	}
}

func TestJSONIsTheSameInEveryFormat(t *testing.T) {
	for _, names := range []string{"--json-names=camel", "--json-names=snake"} {
		stdout, _ := sinkdev(t, 0, "", "--json", names)
		want := jsonLines(t, stdout, sampleRecords)
		for _, format := range []string{"protobuf", "schema-registry-json", "schema-registry-protobuf"} {
			// With one topic for all, the topic does not tell how to decode.
			stdout, _ := sinkdev(t, 0, "", "--json", names, "--format", format, "--logs-topic=otel-traces", "--schema-subject={signal}")
			if !reflect.DeepEqual(jsonLines(t, stdout, sampleRecords), want) {
				t.Errorf("%s %s differs from json:\n%s", format, names, stdout)
			}
		}
	}
}

func TestRecordsKeepThePayloadsOrder(t *testing.T) {
	var bodies []string
	for i := range 300 {
		bodies = append(bodies, strconv.Itoa(i%200)+strings.Repeat(".", 1000)) // some twice
	}
	stdout, _ := sinkdev(t, 0, logsPayload(bodies...), "--json", "-")
	for i, record := range jsonLines(t, stdout, len(bodies)) {
		if !reflect.DeepEqual(record["body"], map[string]any{"stringValue": bodies[i]}) {
			t.Fatalf("record %d is out of place", i)
		}
	}
}

func TestBadFilesDoNotStopTheRest(t *testing.T) {
	dir := t.TempDir()
	bad, huge := filepath.Join(dir, "bad.json"), filepath.Join(dir, "huge.pb")
	check(t, os.WriteFile(bad, []byte(`{"resourceSpans":[`), 0o600))
	check(t, os.WriteFile(huge, nil, 0o600))
	check(t, os.Truncate(huge, numaflowtest.MaxMessageBytes+1))
	for _, mode := range []string{"dead-letter", "fallback", "drop"} {
		stdout, stderr := sinkdev(t, 1, "", "--json", "--on-invalid", mode, bad, "sample/logs.json", "absent.json")
		jsonLines(t, stdout, 2)
		contains(t, stderr, "absent.json: no such file", "2 of 3 inputs failed")
		_, cause, _ := strings.Cut(stderr, "sinkdev: "+bad+": ")
		cause, _, _ = strings.Cut(cause, "\n")
		contains(t, cause, "JSON")
	}
	_, stderr := sinkdev(t, 1, "", huge)
	contains(t, stderr, "huge.pb: too large", "64 MiB")
}

func TestSummaryIsTerminalSafe(t *testing.T) {
	stdout, _ := sinkdev(t, 0, logsPayload("a\x1b[2J\r\n\u009b\u202eé"), "-")
	contains(t, stdout, `a\x1b[2J\r\n\u009b\u202eé`)
}

func TestOwnServicesAndOnlyOwnRecords(t *testing.T) {
	cluster, brokers := broker(t, kfake.SeedTopics(2, "otel-traces", "otel-metrics", "otel-logs", "otel-dead-letter"))
	registry := srfake.New()
	defer registry.Close()
	args := []string{"--json", brokers, "--format=schema-registry-json", "--schema-registry-url", registry.URL()}
	first, _ := sinkdev(t, 0, "", args...)
	jsonLines(t, first, sampleRecords)
	if !registry.SubjectExists("otel-logs") {
		t.Error("the given registry was not used")
	}

	// Another writer gets in just before each of the sink's writes.
	other, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	check(t, err)
	defer other.Close()
	cluster.ControlKey(kmsg.Produce.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if req.(*kmsg.ProduceRequest).Acks == -1 {
			cluster.SleepControl(func() {
				for _, topic := range []string{"otel-traces", "otel-metrics", "otel-logs", "otel-dead-letter"} {
					if err := other.ProduceSync(context.Background(), &kgo.Record{Topic: topic, Value: []byte("\x00\x00\x00\x00\x01{}")}).FirstErr(); err != nil {
						t.Error(err)
					}
				}
			})
		}
		return nil, nil, false
	})
	if second, _ := sinkdev(t, 0, "", args...); second != first {
		t.Errorf("the second run printed:\n%s\nwant:\n%s", second, first)
	}
}

func TestBrokerFailures(t *testing.T) {
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	address := silent.Addr().String()
	_, stderr := sinkdev(t, 1, "", "--brokers", address, "--timeout=200ms")
	contains(t, stderr, "cannot reach Kafka at "+address, "no answer in 200ms")

	check(t, silent.Close())
	_, stderr = sinkdev(t, 1, "", "--brokers", address)
	contains(t, stderr, "cannot reach Kafka at "+address, "refused")

	cluster, brokers := broker(t)
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	_, stderr = sinkdev(t, 1, "", brokers)
	contains(t, stderr, "sample traces: the sink could not write it", "TOPIC_AUTHORIZATION_FAILED")
}

func TestAnOversizedItemIsReportedBesideItsSiblings(t *testing.T) {
	stdout, stderr := sinkdev(t, 1, logsPayload("before", strings.Repeat("x", 3<<20), "after"), "--json", "-")
	jsonLines(t, stdout, 2)
	if n := strings.Count(stderr, "sinkdev: standard input: "); n != 1 {
		t.Errorf("got %d causes, want 1:\n%s", n, stderr)
	}
}
