package sinker_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

// TestTracing runs the real binary, which it builds once, against a collector.
func TestTracing(t *testing.T) {
	t.Parallel()
	binary := sinktest.Build(t)
	for name, test := range map[string]func(*testing.T, string){
		"parents":            testParents,
		"attributes":         testAttributes,
		"own ack":            testSpanEndsWithItsOwnAck,
		"retries":            testRetries,
		"flush":              testFlushAtSIGTERM,
		"export settings":    testExportSettings,
		"unusable collector": testUnusableCollector,
		"loop":               testFeedbackLoop,
		"spans to Kafka":     testSpansToKafka,
		"their settings":     testSpansToKafkaSettings,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, binary)
		})
	}
}

// promptly exports spans without waiting for a batch to fill.
const promptly = "OTEL_BSP_SCHEDULE_DELAY=5"

var twoLogs = []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"a"}},{"body":{"stringValue":"b"}}]}]}]}`)

// traced is a sink with a broker and a collector of its own.
type traced struct {
	*sinktest.Stream
	t         *testing.T
	rig       *sinktest.Rig
	collector *sinktest.Collector
	process   *sinktest.Process
}

// startTraced replaces $GRPC and $HTTP in environ with the collector's URLs.
func startTraced(t *testing.T, binary string, environ ...string) *traced {
	t.Helper()
	s := &traced{t: t, rig: sinktest.NewFake(t)}
	s.collector = s.rig.Collector()
	all := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + s.collector.GRPC}
	for _, pair := range environ {
		all = append(all, strings.NewReplacer("$GRPC", s.collector.GRPC, "$HTTP", s.collector.HTTP).Replace(pair))
	}
	s.process = s.rig.Exec(binary, all...)
	s.Stream = s.process.Dial()
	return s
}

// terminate stops the sink and returns every span that it exported.
func (s *traced) terminate() []sinktest.Span {
	s.t.Helper()
	_ = s.Close() // an open stream would hold up the stop
	s.process.Signal(syscall.SIGTERM)
	if status, stderr := s.process.Wait(); status != 0 {
		s.t.Fatalf("exit status %d\n%s", status, stderr)
	}
	return s.collector.Spans(0)
}

// w3c returns a sampled traceparent.
func w3c(traceID, spanID int) string { return fmt.Sprintf("00-%032x-%016x-01", traceID, spanID) }

func unsampled(traceparent string) string { return strings.TrimSuffix(traceparent, "1") + "0" }

func sampled(traceID, spanID []byte) string { return fmt.Sprintf("00-%x-%x-01", traceID, spanID) }

func parentOf(s sinktest.Span) string { return sampled(s.TraceId, s.ParentSpanId) }

type groups = map[string]map[string][]byte

func group(traceparent, tracestate string) map[string][]byte {
	return map[string][]byte{"traceparent": []byte(traceparent), "tracestate": []byte(tracestate)}
}

// sampledBatch returns n messages, of which the i-th is under w3c(i+1, 1).
func sampledBatch(n int) []numaflowtest.Message {
	batch := sinktest.Messages(make([][]byte, n)...)
	for i := range batch {
		batch[i].Value, batch[i].SysMetadata = twoLogs, groups{"tracing_udf": group(w3c(i+1, 1), "")}
	}
	return batch
}

func attributes(s sinktest.Span) map[string]string {
	all := map[string]string{}
	for _, kv := range s.Attributes {
		if all[kv.Key] = kv.Value.GetStringValue(); all[kv.Key] == "" {
			all[kv.Key] = fmt.Sprint(kv.Value.GetIntValue())
		}
	}
	return all
}
