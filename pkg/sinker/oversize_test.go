package sinker_test

import (
	"fmt"
	"strings"
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

// wideGauge returns a metric of n numbered points, and then any further ones.
func wideGauge(description string, n int, further ...string) []byte {
	points := make([]string, n)
	for i := range points {
		points[i] = paddedPoint(i, 60)
	}
	return payload("Metrics", fmt.Sprintf(`{"name":"wide","description":%q,"gauge":{"dataPoints":[%s]}}`,
		description, strings.Join(append(points, further...), ",")))
}

func paddedPoint(number, padding int) string {
	return fmt.Sprintf(`{"asInt":"%d","attributes":[{"key":"pad","value":{"stringValue":%q}}]}`, number, strings.Repeat("x", padding))
}

func pointNumbers(t *testing.T, rig *sinktest.Rig, format convert.Format) (found []int) {
	t.Helper()
	for _, rec := range rig.Read(rig.Topic(convert.Metrics)) {
		value, err := otlptest.Unframe(format, rec.Value)
		must(t, err)
		metric, err := otlptest.DecodeRecord(convert.Metrics, format, value)
		must(t, err)
		for _, point := range metric.(*otelv1.Metric).GetGauge().GetDataPoints() {
			found = append(found, int(point.GetAsInt()))
		}
	}
	return found
}

// logsAndOne returns n small logs and a last one with this much padding.
func logsAndOne(n, padding int) []byte {
	request := otlptest.NumberedRequest(convert.Logs, 0, append(make([]int, n), padding)...).(*logspb.LogsData)
	request.ResourceLogs[0].Resource = &resourcepb.Resource{Attributes: []*commonpb.KeyValue{
		{Key: "service.name", Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: "checkout"}}},
	}}
	return otlptest.Protobuf(request)
}

func TestWideMetricIsDivided(t *testing.T) {
	t.Parallel()
	for _, format := range []convert.Format{convert.FormatJSON, convert.FormatProtobuf, convert.FormatSchemaRegistryJSON, convert.FormatSchemaRegistryProtobuf} {
		rig := sinktest.New(t)
		rig.Start(uncompressed(rig, format)).Dial().Deliver(wideGauge("", 20_000))
		eachOnce(t, pointNumbers(t, rig, format), 20_000)
		wantLetters(t, rig, 0)
	}
}

func TestOversizePointIsSetAsideAlone(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	rig.CreateTopic(rig.Topic(convert.Metrics), 1, limitOf(10_000))
	rig.Start(uncompressed(rig, convert.FormatJSON)).Dial().Deliver(wideGauge("", 200, paddedPoint(999, 20_000), paddedPoint(200, 1)))
	eachOnce(t, pointNumbers(t, rig, convert.FormatJSON), 201)
	request, err := otlptest.DecodeRequest(convert.Metrics, only(t, rig.Read(rig.DeadLetterTopic())).Value)
	must(t, err)
	if text := string(otlptest.JSON(request)); strings.Count(text, "asInt") != 1 || !strings.Contains(text, `"999"`) {
		t.Error("the letter does not hold the oversize point alone")
	}
}

func TestOversizeLogLeavesItsSiblings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ limit, siblings, padding int }{{1 << 20, 9, 2 << 20}, {4096, 300, 4096}} {
		rig := sinktest.New(t)
		rig.CreateTopic(rig.Topic(convert.Logs), 2, limitOf(c.limit))
		rig.Start(uncompressed(rig, convert.FormatProtobuf)).Dial().Deliver(logsAndOne(c.siblings, c.padding))
		eachOnce(t, numbers(t, rig, convert.Logs, convert.FormatProtobuf), c.siblings)
		letters := rig.Read(rig.DeadLetterTopic())
		items, err := otlptest.Oracle(convert.Logs, joinParts(t, letters), convert.Options{Format: convert.FormatProtobuf})
		must(t, err)
		text := sinktest.Header(letters[0], "otelsink.error")
		if len(items) != 1 || !strings.Contains(text, `of service "checkout"`) || !strings.Contains(text, fmt.Sprint(c.limit)) {
			t.Errorf("a letter of %d items says %q", len(items), text)
		}
	}
}

func TestUnreadableLimit(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	rig.CreateTopic(rig.Topic(convert.Logs), 1, limitOf(200_000))
	rig.CreateTopic(rig.Topic(convert.Metrics), 1, limitOf(200_000))
	hideLimits(rig)
	stream := rig.Start(uncompressed(rig, convert.FormatProtobuf)).Dial()
	// What each part repeats is under the limit, but over the halved target.
	settle(t, rig, stream, sinktest.Messages(logsAndOne(500, 300_000), wideGauge(strings.Repeat("d", 150_000), 3000)))
	eachOnce(t, numbers(t, rig, convert.Logs, convert.FormatProtobuf), 500)
	eachOnce(t, pointNumbers(t, rig, convert.FormatProtobuf), 3000)
	if text := sinktest.Header(only(t, rig.Read(rig.DeadLetterTopic())), "otelsink.error"); !strings.Contains(text, "the broker refused") {
		t.Errorf("the letter says %q", text)
	}
}

func TestRaisedLimitIsSeenBeforeSettingAside(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	rig.CreateTopic(rig.Topic(convert.Logs), 1, limitOf(10_000))
	stream := rig.Start(uncompressed(rig, convert.FormatProtobuf)).Dial()
	stream.Deliver(otlptest.Numbered(convert.Logs, 1, 1))
	setLimit(t, rig, rig.Topic(convert.Logs), 100_000)
	stream.Deliver(logsAndOne(0, 50_000))
	eachOnce(t, numbers(t, rig, convert.Logs, convert.FormatProtobuf), 2)
}

func TestLoweredLimit(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	stream := rig.Start(uncompressed(rig, convert.FormatProtobuf)).Dial()
	stream.Deliver(wideGauge("", 0, paddedPoint(2000, 1)))
	setLimit(t, rig, rig.Topic(convert.Metrics), 5000)
	settle(t, rig, stream, sinktest.Messages(wideGauge("", 2000)))
	eachOnce(t, pointNumbers(t, rig, convert.FormatProtobuf), 2001)
	wantLetters(t, rig, 0)
}

func TestLimitChangesUnderAHalfWrittenMetric(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{7000, 90_000} {
		rig := sinktest.NewFake(t)
		topic := rig.Topic(convert.Metrics)
		rig.CreateTopic(topic, 1, limitOf(20_000))
		stream := rig.Start(uncompressed(rig, convert.FormatJSON)).Dial()
		denied := denyAfter(rig, topic, 2)
		batch := sinktest.Messages(wideGauge("", 2000))
		stream.Expect(sinkpb.Status_FAILURE, batch)
		if len(rig.Read(topic)) == 0 {
			t.Fatal("nothing was written before the fault")
		}
		setLimit(t, rig, topic, limit)
		denied.Remove()
		settle(t, rig, stream, batch)
		eachOnce(t, pointNumbers(t, rig, convert.FormatJSON), 2000)
		wantLetters(t, rig, 0)
	}
}
