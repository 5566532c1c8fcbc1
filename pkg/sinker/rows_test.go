package sinker_test

import (
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestRowsArriveInEveryFormat(t *testing.T) {
	t.Parallel()
	for format := range convert.FormatSchemaRegistryProtobuf + 1 {
		rig := sinktest.New(t)
		cfg := rig.Config(format)
		cfg.Set("LAYOUT", convert.LayoutTable)
		cfg.Set("TOPIC_PARTITIONS", 1)
		stream := rig.Start(cfg).Dial()
		for _, signal := range convert.Signals {
			data := append(otlptest.Protobuf(otlptest.Workload(signal, 1, 20)), otlptest.Protobuf(otlptest.Edge(signal, 3, 0.8))...)
			stream.Deliver(data)
			records := rig.Read(rig.Topic(signal))
			p, err := convert.New(convert.Options{Format: format, Layout: convert.LayoutTable}).Parse(data, signal)
			must(t, err)
			if len(records) != p.Len() {
				t.Fatalf("%s as %s: %d rows, want %d", signal, format, len(records), p.Len())
			}
			if format.Framed() {
				checkSchemaIDs(t, rig, records)
			}
			for it := range p.Items() {
				value, err := otlptest.Unframe(format, records[0].Value)
				if records = records[1:]; err != nil || string(value) != string(it.AppendRecord(nil)) {
					t.Fatalf("%s as %s: a row differs from the converter's: %v", signal, format, err)
				}
			}
		}
	}
}

func TestOversizeRowIsSetAsideAlone(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	rig.CreateTopic(rig.Topic(convert.Metrics), 1, limitOf(10_000))
	cfg := uncompressed(rig, convert.FormatJSON)
	cfg.Set("LAYOUT", convert.LayoutTable)
	rig.Start(cfg).Dial().Deliver(wideGauge("", 200, paddedPoint(999, 20_000), paddedPoint(200, 1)))
	rows := map[string]bool{}
	records := rig.Read(rig.Topic(convert.Metrics))
	for _, rec := range records {
		rows[string(rec.Value)] = true
	}
	request, err := otlptest.DecodeRequest(convert.Metrics, only(t, rig.Read(rig.DeadLetterTopic())).Value)
	must(t, err)
	if text := string(otlptest.JSON(request)); len(rows) != 201 || len(records) != 201 || strings.Count(text, "asInt") != 1 || !strings.Contains(text, `"999"`) {
		t.Errorf("%d rows, %d distinct, and the letter %.200s", len(records), len(rows), text)
	}
}
