package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

const (
	soughtTrace = "fbff94b0d35a4f68a2b9e01c6d8f3a57"
	otherTrace  = "0102030405060708090a0b0c0d0e0f10"
	shop        = `"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]}`
)

var (
	tailedSpans = fmt.Appendf(nil, `{"resourceSpans":[{%s,"scopeSpans":[{"spans":[
		{"traceId":%[2]q,"spanId":"0000000000000002","parentSpanId":"0000000000000001","name":"child\u009b","startTimeUnixNano":"2000000","endTimeUnixNano":"3000000","status":{"code":2}},
		{"traceId":%[2]q,"spanId":"0000000000000001","name":"root","startTimeUnixNano":"1000000","endTimeUnixNano":"5000000"},
		{"traceId":%[3]q,"spanId":"0000000000000003","name":"stranger"}]}]}]}`, shop, soughtTrace, otherTrace)
	tailedLogs = fmt.Appendf(nil, `{"resourceLogs":[{%s,"scopeLogs":[{"logRecords":[
		{"traceId":%[2]q,"body":{"stringValue":"paid"}},{"traceId":%[3]q,"body":{"stringValue":"stranger %[2]s"}}]}]}]}`, shop, soughtTrace, otherTrace)
)

func runTail(t *testing.T, environ []string, args ...string) string {
	t.Helper()
	var out, notes strings.Builder
	if status := run(t.Context(), append([]string{"tail"}, args...), process{environ, &out, &notes}); status != 0 {
		t.Fatalf("tail %v exited %d: %s", args, status, &notes)
	}
	return out.String()
}

func TestTailFindsATraceInEachLayoutAndFormat(t *testing.T) {
	waterfall := regexp.MustCompile(`\n  root +4\.000 ms \|={24}\| shop\n    child\\u009b +1\.000 ms \| {6}={6} {12}\| shop, failed\n$`)
	for _, layout := range output.Layouts {
		for i, format := range output.Formats {
			if (output.Config{Layout: layout, Format: format}).Check() != nil {
				continue
			}
			t.Run(layout.Name+"/"+format.Name, func(t *testing.T) {
				t.Parallel()
				rig := sinktest.New(t)
				rig.CreateTopic(rig.Topic(convert.Traces), 7, nil)
				rig.CreateTopic(rig.Topic(convert.Logs), 5, nil)
				cfg := rig.Config(convert.FormatSchemaRegistryJSON)
				cfg.Environ = append(cfg.Environ, "OTELSINK_LAYOUT="+layout.Name, "OTELSINK_FORMAT="+format.Name, "OTELSINK_LOGS_KEY="+[]string{"none", "trace"}[i%2])
				rig.Start(cfg).Dial().Deliver(tailedSpans, tailedLogs)

				text := runTail(t, cfg.Environ, "--trace", strings.ToUpper(soughtTrace))
				if !waterfall.MatchString(text) || !strings.Contains(text, "paid") || strings.Contains(text, "stranger") {
					t.Errorf("got\n%s", text)
				}
				for args, want := range map[string]int{"--trace=" + soughtTrace: 3, "--since=1h": 5, "--since=1h --signal=logs --service=shop": 2, "--since=1h --service=none": 0} {
					lines := runTail(t, cfg.Environ, strings.Fields("--json "+args)...)
					if strings.Count(lines, "}\n") != want || strings.ContainsRune(lines, '\u009b') {
						t.Errorf("%s: want %d safe lines, got\n%s", args, want, lines)
					}
				}
			})
		}
	}
}

// writeAnything writes records as another writer would, to the partitions that they name.
func writeAnything(t *testing.T, rig *sinktest.Rig, records ...*kgo.Record) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(rig.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, syscall.EPIPE }

func TestTailOfOtherWritersRecords(t *testing.T) {
	rig := sinktest.NewFake(t)
	environ := []string{"OTELSINK_BROKERS=" + rig.Brokers[0]}
	rig.CreateTopic("otel-logs", 1, nil)
	rig.CreateTopic("otel-traces", 2, nil)
	aged := func(hours time.Duration, value string) *kgo.Record {
		return &kgo.Record{Topic: "otel-logs", Timestamp: time.Now().Add(-hours * time.Hour), Value: []byte(value)}
	}
	writeAnything(t, rig, aged(9, `{"eventName":"early"}`), aged(5, "\x1b[2J"), aged(1, `{"eventName":"late"}`), aged(5, "{\n\"eventName\":\"within\"}"))
	lines := strings.Split(runTail(t, environ, "--since=6h", "--until=4h"), "\n")
	if len(lines) != 3 || !strings.Contains(lines[0], "cannot decode 4 bytes") || !strings.HasSuffix(lines[1], "within") {
		t.Errorf("got %q", lines)
	}
	if got := runTail(t, environ, "--since=6h", "--until=4h", "--json"); got != `{"eventName":"within"}`+"\n" {
		t.Errorf("got %q", got)
	}
	if status := run(t.Context(), []string{"tail", "--since=6h", "--follow"}, process{environ, closedPipe{}, io.Discard}); status != 0 {
		t.Errorf("a closed pipe gave the status %d", status)
	}

	writeAnything(t, rig, &kgo.Record{Topic: "otel-traces", Partition: 1 - kafka.PartitionOf([]byte(soughtTrace), true, 2), Value: tailedSpans})
	if got := runTail(t, environ, "--layout=batch", "--trace", soughtTrace); got != "" {
		t.Errorf("another partition was read: %s", got)
	}
	if got := runTail(t, environ, "--layout=batch", "--trace", soughtTrace, "--all-partitions"); !strings.Contains(got, "root") {
		t.Errorf("got %q", got)
	}
}

func TestTailFollowsATopicThatAppearsLater(t *testing.T) {
	rig := sinktest.NewFake(t)
	log := func(topic string) *kgo.Record {
		rig.CreateTopic(topic, 1, nil)
		return &kgo.Record{Topic: topic, Value: []byte(`{"eventName":"hello"}`)}
	}
	writeAnything(t, rig, log("logs-old"))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	read, write := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, []string{"tail", "--brokers", rig.Brokers[0], "--logs-topic=logs-{header.tenant}"}, process{nil, write, write})
		_ = write.Close()
	}()
	lines := bufio.NewScanner(read)
	expect := func(want string) {
		t.Helper()
		if !lines.Scan() || !strings.Contains(lines.Text(), want) {
			t.Fatalf("got %q, want %q", lines.Text(), want)
		}
	}
	expect("following")
	writeAnything(t, rig, log("elsewhere"), log("logs-new"))
	expect("logs-new[0]@0")
	stop()
	if lines.Scan() || <-status != 0 {
		t.Errorf("want a quiet end, got %q", lines.Text())
	}
}
