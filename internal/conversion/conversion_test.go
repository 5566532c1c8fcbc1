package conversion_test

import (
	"bytes"
	"testing"

	"github.com/otelsink/otelsink/internal/conversion"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestOnlyALargePayloadWaitsForItsTurn(t *testing.T) {
	small := otlptest.Numbered(convert.Logs, 0, 20)
	large := bytes.Repeat(small, 2*input.SmallPayload/len(small))
	plain := func(b []byte) []byte { return b }
	for name, wrap := range map[string]func([]byte) []byte{"plain": plain, "gzip": otlptest.Gzip, "zstd": otlptest.Zstandard} {
		c, _ := conversion.New(input.Config{}, output.Config{})
		turns := 0
		for i, payload := range [][]byte{small, large, small} {
			opened, e := c.Open(input.Message{Value: wrap(payload), AwaitTurn: func() bool { turns++; return true }})
			if e != nil || opened.Len != 20*len(payload)/len(small) || turns != min(i, 1) {
				t.Fatalf("%s, payload %d: %v after %d turns", name, i, e, turns)
			}
			opened.Close()
		}
		_, e := c.Open(input.Message{Value: wrap(large), AwaitTurn: func() bool { return false }})
		if e == nil || e.Reason != otlp.ReasonInterrupted {
			t.Errorf("%s without a turn: %v", name, e)
		}
	}
}

func TestAPayloadLimitPastTheMostIsRefused(t *testing.T) {
	if _, err := conversion.New(input.Config{Limits: otlp.Limits{MaxPayloadBytes: otlp.LargestPayload + 1}}, output.Config{}); err == nil {
		t.Error("the limit is accepted")
	}
}
