package convert_test

import (
	"bytes"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestSizeIsExactForRecordsTooLargeToHold(t *testing.T) {
	control := bytes.Repeat([]byte("\x01é\""), 100_000)
	attribute := otlptest.Wrap(1, otlptest.Wrap(1, control), otlptest.Wrap(2, otlptest.Wrap(1, control)))
	points := otlptest.Wrap(5, bytes.Repeat(otlptest.Wrap(1), 100_000))
	buckets := otlptest.Wrap(9, otlptest.Wrap(1, otlptest.Wrap(6, bytes.Repeat([]byte{7}, 80_000))))
	payload := otlptest.Wrap(1, otlptest.Wrap(1, attribute),
		otlptest.Wrap(2, otlptest.Wrap(1, otlptest.Wrap(1, control)), otlptest.Wrap(2, otlptest.Wrap(2, control), buckets), otlptest.Wrap(2)))
	payload = append(payload, otlptest.Wrap(1, otlptest.Wrap(2, otlptest.Wrap(2, points), otlptest.Wrap(2)))...)
	for _, layout := range []convert.Layout{convert.LayoutOTLP, convert.LayoutTable} {
		for _, format := range []convert.Format{convert.FormatJSON, convert.FormatProtobuf} {
			p, err := convert.New(convert.Options{Layout: layout, Format: format}).Parse(payload, convert.Metrics)
			if err != nil {
				t.Fatal(err)
			}
			var record []byte
			for it := range p.Items() {
				size := it.Size()
				if record = it.AppendRecord(record[:0]); size != len(record) {
					t.Fatalf("%s as %s: Size is %d, but the record has %d bytes", layout, format, size, len(record))
				}
			}
			p.Release()
		}
	}
}
