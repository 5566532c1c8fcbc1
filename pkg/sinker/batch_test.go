package sinker_test

import (
	"strings"
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kerr"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/sinker"
)

var plainFormats = []convert.Format{convert.FormatProtobuf, convert.FormatJSON}

func batched(rig *sinktest.Rig, format convert.Format) sinktest.Config {
	cfg := uncompressed(rig, format)
	cfg.Set("LAYOUT", "batch")
	return cfg
}

func settingOf(signal convert.Signal, name string) string {
	return strings.ToUpper(signal.String()) + "_" + name
}

// batchNumbers is numbers for the batch layout.
func batchNumbers(t *testing.T, rig *sinktest.Rig, signal convert.Signal, _ convert.Format) (found []int) {
	t.Helper()
	for _, rec := range rig.Read(rig.Topic(signal)) {
		items, err := otlptest.Oracle(signal, rec.Value, convert.Options{Format: convert.FormatProtobuf})
		must(t, err)
		for _, item := range items {
			n, err := otlptest.Number(signal, convert.FormatProtobuf, item.Value)
			must(t, err)
			found = append(found, n)
		}
	}
	return found
}

func batchPointNumbers(t *testing.T, rig *sinktest.Rig, format convert.Format) (found []int) {
	t.Helper()
	for _, rec := range rig.Read(rig.Topic(convert.Metrics)) {
		must(t, otlptest.CheckBatch(convert.Metrics, format, rec.Value))
		request, err := otlptest.DecodeRequest(convert.Metrics, rec.Value)
		must(t, err)
		for _, metric := range request.(*metricspb.MetricsData).ResourceMetrics[0].ScopeMetrics[0].Metrics {
			for _, point := range metric.GetGauge().GetDataPoints() {
				found = append(found, int(point.GetAsInt()))
			}
		}
	}
	return found
}

func inPlainFormats(t *testing.T, test func(*testing.T, convert.Format)) {
	t.Parallel()
	for _, format := range plainFormats {
		t.Run(format.String(), func(t *testing.T) {
			t.Parallel()
			test(t, format)
		})
	}
}

func TestBatchIsOneRecordForEachPartitionOfANewTopic(t *testing.T) {
	inPlainFormats(t, func(t *testing.T, format convert.Format) {
		rig := sinktest.New(t)
		stream := rig.Start(batched(rig, format)).Dial()
		for signal, want := range map[convert.Signal]int{convert.Traces: 3, convert.Metrics: 3, convert.Logs: 1} {
			stream.Deliver(otlptest.Numbered(signal, 0, 200))
			eachOnce(t, batchNumbers(t, rig, signal, format), 200)
			if got := len(rig.Read(rig.Topic(signal))); got != want {
				t.Errorf("%s: %d records, want %d", signal, got, want)
			}
		}
	})
}

func TestBatchOfMoreThanIsHeldBack(t *testing.T) {
	t.Parallel()
	const items = 70_000
	rig := sinktest.New(t)
	rig.Start(batched(rig, convert.FormatJSON)).Dial().Deliver(logs("line", items))
	got := 0
	for _, rec := range rig.Read(rig.Topic(convert.Logs)) {
		got += strings.Count(string(rec.Value), `"line-`)
	}
	if got != items {
		t.Errorf("%d logs, want %d", got, items)
	}
}

func TestBatchCutsAMetricDownToPoints(t *testing.T) {
	inPlainFormats(t, func(t *testing.T, format convert.Format) {
		rig := sinktest.New(t)
		rig.CreateTopic(rig.Topic(convert.Metrics), 2, limitOf(10_000))
		rig.Start(batched(rig, format)).Dial().Deliver(wideGauge("", 4000, paddedPoint(9999, 20_000), paddedPoint(4000, 1)))
		eachOnce(t, batchPointNumbers(t, rig, format), 4001)
		leaves, err := otlptest.Leaves(convert.Metrics, only(t, rig.Read(rig.DeadLetterTopic())).Value)
		must(t, err)
		if len(leaves) != 1 || !strings.Contains(leaves[0], `"9999"`) {
			t.Error("the letter does not hold the oversize point alone")
		}
	})
}

func TestBatchSetsAnOversizeItemAside(t *testing.T) {
	inPlainFormats(t, func(t *testing.T, format convert.Format) {
		for _, c := range []struct{ limit, padding int }{{1 << 20, 2 << 20}, {4096, 4096}} {
			rig := sinktest.New(t)
			rig.CreateTopic(rig.Topic(convert.Logs), 2, limitOf(c.limit))
			rig.Start(batched(rig, format)).Dial().Deliver(logsAndOne(100, c.padding))
			eachOnce(t, batchNumbers(t, rig, convert.Logs, format), 100)
			letters := rig.Read(rig.DeadLetterTopic())
			leaves, err := otlptest.Leaves(convert.Logs, joinParts(t, letters))
			must(t, err)
			if text := sinktest.Header(letters[0], "otelsink.error"); len(leaves) != 1 || !strings.Contains(text, `of service "checkout"`) {
				t.Errorf("a letter of %d items says %q", len(leaves), text)
			}
		}
	})
}

func TestBatchLeavesOutIDsThatReadersRefuse(t *testing.T) {
	inPlainFormats(t, func(t *testing.T, format convert.Format) {
		const traceID, spanID, shortID = "5b8efff798038103d269b633813fc60c", "eee19b7ec3c1b174", "AQIDBA=="
		linked := `{"traceId":"` + traceID + `","links":[{"spanId":"` + shortID + `"}]}`
		rig := sinktest.New(t)
		rig.Start(batched(rig, format)).Dial().Deliver(payload("Spans", span(traceID, shortID), span(traceID, spanID), linked))
		for topic, want := range map[string]int{rig.Topic(convert.Traces): 1, rig.DeadLetterTopic(): 2} {
			leaves, err := otlptest.Leaves(convert.Traces, only(t, rig.Read(topic)).Value)
			must(t, err)
			if len(leaves) != want || strings.Contains(leaves[0], shortID) != (want == 2) {
				t.Errorf("%s holds %q", topic, leaves)
			}
		}
		wantReasons(t, rig, map[string]int{"malformed": 1})
	})
}

func TestBatchUnderAnUnreadableLimit(t *testing.T) {
	inPlainFormats(t, func(t *testing.T, format convert.Format) {
		rig := sinktest.NewFake(t)
		for _, signal := range convert.Signals {
			rig.CreateTopic(rig.Topic(signal), 2, limitOf(200_000))
		}
		hideLimits(rig)
		stream := rig.Start(batched(rig, format)).Dial()
		settle(t, rig, stream, sinktest.Messages(
			otlptest.Numbered(convert.Traces, 0, 4000), logsAndOne(500, 300_000), wideGauge(strings.Repeat("d", 150_000), 3000)))
		eachOnce(t, batchNumbers(t, rig, convert.Traces, format), 4000)
		eachOnce(t, batchNumbers(t, rig, convert.Logs, format), 500)
		eachOnce(t, batchPointNumbers(t, rig, format), 3000)
		if text := sinktest.Header(only(t, rig.Read(rig.DeadLetterTopic())), "otelsink.error"); !strings.Contains(text, "the broker refused") {
			t.Errorf("the letter says %q", text)
		}
	})
}

func TestBatchUnderALoweredLimit(t *testing.T) {
	inPlainFormats(t, func(t *testing.T, format convert.Format) {
		rig := sinktest.NewFake(t)
		stream := rig.Start(batched(rig, format)).Dial()
		stream.Deliver(wideGauge("", 0, paddedPoint(2000, 1)), otlptest.Numbered(convert.Traces, 300, 1))
		setLimit(t, rig, rig.Topic(convert.Metrics), 5000)
		setLimit(t, rig, rig.Topic(convert.Traces), 5000)
		settle(t, rig, stream, sinktest.Messages(wideGauge("", 2000), otlptest.Numbered(convert.Traces, 0, 300)))
		eachOnce(t, batchPointNumbers(t, rig, format), 2001)
		eachOnce(t, batchNumbers(t, rig, convert.Traces, format), 301)
		wantLetters(t, rig, 0)
	})
}

func TestBatchTakesTheRestOfAHalfWrittenMetric(t *testing.T) {
	inPlainFormats(t, func(t *testing.T, format convert.Format) {
		rig := sinktest.NewFake(t)
		topic := rig.Topic(convert.Metrics)
		rig.CreateTopic(topic, 1, limitOf(20_000))
		stream := rig.Start(batched(rig, format)).Dial()
		denied := denyAfter(rig, topic, 2)
		batch := sinktest.Messages(wideGauge("", 2000))
		stream.Expect(sinkpb.Status_FAILURE, batch)
		setLimit(t, rig, topic, 900_000)
		denied.Remove()
		settle(t, rig, stream, batch)
		eachOnce(t, batchPointNumbers(t, rig, format), 2000)
	})
}

func TestBatchWithTemplatesAndHeaders(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	cfg := byTeam(rig, convert.FormatProtobuf)
	cfg.Set("LAYOUT", "batch")
	cfg.Set("HEADERS", "site=north")
	cfg.Set("COPY_HEADERS", "sender")
	batch := sinktest.Messages(teams("a", "b", "../x", "-", "a"))
	batch[0].Headers = map[string]string{"sender": "mill"}
	rig.Start(cfg).Dial().Expect(sinkpb.Status_SUCCESS, batch)
	for team, want := range map[string]int{"a": 4, "b": 2, "shared": 2} {
		rec := only(t, rig.Read(teamTopic(rig, team)))
		must(t, otlptest.CheckBatch(convert.Logs, convert.FormatProtobuf, rec.Value))
		leaves, err := otlptest.Leaves(convert.Logs, rec.Value)
		must(t, err)
		if len(leaves) != want || sinktest.Header(rec, "site") != "north" || sinktest.Header(rec, "sender") != "mill" {
			t.Errorf("%s has %d logs, want %d, and the headers %v", team, len(leaves), want, rec.Headers)
		}
	}
	wantReasons(t, rig, map[string]int{"topic_invalid": 1})
}

func TestBatchCountsItemsAndRecords(t *testing.T) {
	t.Parallel()
	free := loopback(t)
	addr := free.Addr().String()
	_ = free.Close()
	rig := sinktest.NewFake(t)
	rig.CreateTopic(rig.Topic(convert.Metrics), 1, limitOf(10_000))
	stream := rig.Exec(sinktest.Build(t), "OTELSINK_METRICS_ADDR="+addr, "OTELSINK_LAYOUT=batch").Dial()
	rig.Cluster.Fault(sinktest.Refusal("", kerr.TopicAuthorizationFailed, 1))
	settle(t, rig, stream, sinktest.Messages(otlptest.Numbered(convert.Traces, 0, 100), wideGauge("", 500)))
	got := scrape(t, addr)
	for name, want := range map[string]int{
		`otelsink_items_total{signal="traces"}`:    100,
		`otelsink_records_total{signal="traces"}`:  3,
		`otelsink_items_total{signal="metrics"}`:   1,
		`otelsink_records_total{signal="metrics"}`: len(rig.Read(rig.Topic(convert.Metrics))),
	} {
		if got[name] != float64(want) {
			t.Errorf("%s = %v, want %d", name, got[name], want)
		}
	}
}

func TestBatchRefusesRegistryFormats(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	for _, format := range []convert.Format{convert.FormatSchemaRegistryJSON, convert.FormatSchemaRegistryProtobuf} {
		if _, err := sinker.New(batched(rig, format).Config); err == nil || !strings.Contains(err.Error(), "use json or protobuf") {
			t.Errorf("%s: got the error %v", format, err)
		}
	}
}
