package integration

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kgo"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

// requestLimit is the largest request that Azure Event Hubs takes.
const requestLimit = 1_046_528

// roomyTopics returns a rig whose topics would take records far over requestLimit,
// and settings under which no compression hides a request's size.
func roomyTopics(t *testing.T, signal convert.Signal) (*sinktest.Rig, sinktest.Config) {
	rig := sinktest.New(t)
	for _, topic := range []string{rig.Topic(signal), rig.DeadLetterTopic()} {
		rig.CreateTopic(topic, 3, map[string]*string{"max.message.bytes": new("10000000")})
	}
	cfg := rig.Config(format)
	cfg.Set("COMPRESSION", "none")
	return rig, cfg
}

// deliverWithinLimit delivers a payload through a sink that knows the limit.
func deliverWithinLimit(t *testing.T, signal convert.Signal, layout string, payload []byte) (records, letters []*kgo.Record) {
	rig, cfg := roomyTopics(t, signal)
	cfg.Set("MAX_REQUEST_BYTES", requestLimit)
	cfg.Set("LAYOUT", layout)
	rig.Start(cfg).Dial().Deliver(payload)
	return rig.Read(rig.Topic(signal)), rig.Read(rig.DeadLetterTopic())
}

func TestClusterWithARequestLimit(t *testing.T) {
	t.Setenv("SINKTEST_BROKERS", newLimitedBroker(t, requestLimit))
	const logs = 1000
	fiveMB := otlptest.Protobuf(otlptest.NumberedRequest(convert.Logs, 0, slices.Repeat([]int{5000}, logs)...))

	t.Run("a payload of 5 MB arrives whole", func(t *testing.T) {
		records, letters := deliverWithinLimit(t, convert.Logs, "otlp", fiveMB)
		numbers := map[int]bool{}
		for _, record := range records {
			number, err := otlptest.Number(convert.Logs, format, record.Value)
			must(t, err)
			numbers[number] = true
		}
		if len(records) != logs || len(numbers) != logs || len(letters) > 0 {
			t.Errorf("%d records of %d logs and %d dead letters, want each of %d logs once", len(records), len(numbers), len(letters), logs)
		}
	})

	t.Run("so it does in the batch layout", func(t *testing.T) {
		records, letters := deliverWithinLimit(t, convert.Logs, "batch", fiveMB)
		found := 0
		for _, record := range records {
			found += bytes.Count(record.Value, []byte("item-"))
		}
		if found != logs || len(letters) > 0 {
			t.Errorf("%d logs and %d dead letters, want %d logs", found, len(letters), logs)
		}
	})

	t.Run("a metric of 3 MB is divided", func(t *testing.T) {
		const points = 150_000
		request := otlptest.NumberedRequest(convert.Metrics, 0, 0).(*metricspb.MetricsData)
		point := &metricspb.NumberDataPoint{TimeUnixNano: 1, Value: &metricspb.NumberDataPoint_AsInt{AsInt: 1}}
		gauge := &metricspb.Gauge{DataPoints: slices.Repeat([]*metricspb.NumberDataPoint{point}, points)}
		request.ResourceMetrics[0].ScopeMetrics[0].Metrics[0].Data = &metricspb.Metric_Gauge{Gauge: gauge}
		records, _ := deliverWithinLimit(t, convert.Metrics, "otlp", otlptest.Protobuf(request))
		found := 0
		for _, record := range records {
			metric, err := otlptest.DecodeRecord(convert.Metrics, format, record.Value)
			must(t, err)
			found += len(metric.(*otelv1.Metric).GetGauge().GetDataPoints())
		}
		if found != points {
			t.Errorf("%d data points, want %d", found, points)
		}
	})

	t.Run("a dead letter of 3 MB arrives whole", func(t *testing.T) {
		invalid := bytes.Repeat([]byte("\xff not OTLP."), 3_000_000/11)
		_, parts := deliverWithinLimit(t, convert.Logs, "otlp", invalid)
		var joined []byte
		for _, part := range parts {
			joined = append(joined, part.Value...)
		}
		if !bytes.Equal(joined, invalid) {
			t.Errorf("%d parts hold %d bytes that are not the payload's %d", len(parts), len(joined), len(invalid))
		}
	})

	t.Run("a log that fits no request is set aside", func(t *testing.T) {
		payload := otlptest.Protobuf(otlptest.NumberedRequest(convert.Logs, 0, 0, requestLimit))
		records, parts := deliverWithinLimit(t, convert.Logs, "otlp", payload)
		if len(records) != 1 || len(parts) != 2 {
			t.Fatalf("%d records and %d parts of a dead letter, want 1 and 2", len(records), len(parts))
		}
		namesSetting := func(h kgo.RecordHeader) bool { return bytes.Contains(h.Value, []byte("MAX_REQUEST_BYTES")) }
		if !slices.ContainsFunc(parts[0].Headers, namesSetting) {
			t.Errorf("the headers %s do not name the setting", parts[0].Headers)
		}
	})

	t.Run("without the setting the error names it", func(t *testing.T) {
		rig, cfg := roomyTopics(t, convert.Logs)
		cfg.Set("TIMEOUT", 2*time.Second)
		stream := rig.Start(cfg).Dial()
		payload := otlptest.Protobuf(otlptest.NumberedRequest(convert.Logs, 0, 2*requestLimit))
		// On a loaded machine, a try may end before its request is sent.
		var got string
		for tries := 0; tries < 5 && !strings.Contains(got, "closed the connection"); tries++ {
			got = stream.Expect(sinkpb.Status_FAILURE, sinktest.Messages(payload))[0].Err
		}
		if !strings.Contains(got, "too large") || !strings.Contains(got, "MAX_REQUEST_BYTES") || strings.Contains(got, "TLS") {
			t.Errorf("the error is %q", got)
		}
		t.Log(got)
	})
}
