package convert_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestALimitIsExactAndNamed(t *testing.T) {
	logs := otlptest.Numbered(convert.Logs, 0, 20)
	output := func(format convert.Format) (total int64) {
		p, err := convert.New(convert.Options{Format: format}).Parse(logs, convert.Auto)
		if err != nil {
			t.Fatal(err)
		}
		defer p.Release()
		for it := range p.Items() {
			total += int64(len(it.AppendRecord(nil)))
		}
		return total
	}
	payloadLimit := func(n int) convert.Options { return convert.Options{MaxPayloadBytes: n} }
	depthLimit := func(n int) convert.Options { return convert.Options{MaxDepth: n} }
	outputLimit := func(format convert.Format) func(int) convert.Options {
		return func(n int) convert.Options { return convert.Options{Format: format, MaxOutputBytes: int64(n)} }
	}
	const depth = 2 + 2*49 // the record, its body, and two messages for each array
	for name, c := range map[string]struct {
		payload []byte
		options func(limit int) convert.Options
		needs   int
		reason  convert.Reason
		setting string
	}{
		"plain size":      {logs, payloadLimit, len(logs), convert.ReasonPayloadTooLarge, "MAX_PAYLOAD_BYTES"},
		"inflated size":   {otlptest.Gzip(logs), payloadLimit, len(logs), convert.ReasonPayloadTooLarge, "MAX_PAYLOAD_BYTES"},
		"items":           {logs, func(n int) convert.Options { return convert.Options{MaxItems: n} }, 20, convert.ReasonTooManyItems, "MAX_ITEMS"},
		"zstd size":       {otlptest.Zstandard(logs), payloadLimit, len(logs), convert.ReasonPayloadTooLarge, "MAX_PAYLOAD_BYTES"},
		"JSON depth":      {otlptest.DeepJSON(49), depthLimit, depth, convert.ReasonTooDeep, "MAX_DEPTH"},
		"protobuf depth":  {otlptest.DeepProtobuf(49), depthLimit, depth, convert.ReasonTooDeep, "MAX_DEPTH"},
		"JSON output":     {logs, outputLimit(convert.FormatJSON), int(output(convert.FormatJSON)), convert.ReasonOutputTooLarge, "MAX_OUTPUT_BYTES"},
		"protobuf output": {logs, outputLimit(convert.FormatProtobuf), int(output(convert.FormatProtobuf)), convert.ReasonOutputTooLarge, "MAX_OUTPUT_BYTES"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := convert.New(c.options(c.needs)).Parse(c.payload, convert.Auto); err != nil {
				t.Errorf("at the limit: %v", err)
			}
			_, err := convert.New(c.options(c.needs-1)).Parse(c.payload, convert.Auto)
			if e, ok := errors.AsType[*convert.Error](err); !ok || e.Reason != c.reason || !strings.Contains(e.Error(), c.setting) {
				t.Errorf("past the limit: got %v, want %s naming %s", err, c.reason, c.setting)
			}
		})
	}
}

func TestTheDefaultLimitsRefuseBombs(t *testing.T) {
	c := convert.New(convert.Options{})
	for _, bomb := range []struct {
		payload []byte
		reason  convert.Reason
	}{
		{otlptest.GzipBomb(1024), convert.ReasonPayloadTooLarge},
		{otlptest.DeepJSON(30000), convert.ReasonTooDeep},
		{otlptest.DeepProtobuf(30000), convert.ReasonTooDeep},
		{otlptest.WideResource(500_000, 100_000), convert.ReasonOutputTooLarge},
	} {
		_, err := c.Parse(bomb.payload, convert.Auto)
		if e, ok := errors.AsType[*convert.Error](err); !ok || e.Reason != bomb.reason || len(e.Error()) > 500 {
			t.Errorf("got %v, want a short %s", err, bomb.reason)
		}
	}
}

func TestWhatOutgrowsItsBufferIsRefusedAndFitsALargerOne(t *testing.T) {
	const limit = 256 << 10
	for _, shape := range otlptest.Swelling(limit) {
		t.Run(shape.Name, func(t *testing.T) {
			options := convert.Options{Layout: convert.LayoutTable, MaxPayloadBytes: limit, MaxScratchBytes: limit}
			_, err := convert.New(options).Parse(shape.Payload, convert.Logs)
			if e, ok := errors.AsType[*convert.Error](err); !ok || e.Reason != convert.ReasonPayloadTooLarge || !strings.Contains(e.Error(), "would take more memory") {
				t.Errorf("got %v, want a refusal that names the memory", err)
			}
			options.MaxScratchBytes = 256 * limit
			if _, err := convert.New(options).Parse(shape.Payload, convert.Logs); err != nil {
				t.Errorf("with more memory: %v", err)
			}
		})
	}
}

func TestASecondReleaseDoesNothing(t *testing.T) {
	c := convert.New(convert.Options{})
	parse := func(n int) *convert.Payload {
		p, err := c.Parse(otlptest.Numbered(convert.Logs, 0, n), convert.Auto)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	released := parse(1)
	released.Release()
	first := parse(2)
	released.Release()
	if second := parse(3); first.Len() != 2 || second.Len() != 3 {
		t.Errorf("two open payloads have %d and %d items, want 2 and 3", first.Len(), second.Len())
	}
}
