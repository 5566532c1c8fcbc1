package golden

import (
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

func TestSink(t *testing.T) {
	sink := *record
	if sink == "" {
		sink = sinktest.Build(t)
	}
	t.Run("records", func(t *testing.T) { testFormats(t, sink, "otlp", v1+"otlp", recordFormats) })
	t.Run("rows", func(t *testing.T) { testFormats(t, sink, "table", rowsDir, rowFormats) })
	t.Run("letters", func(t *testing.T) { testLetters(t, sink) })
}

var recordFormats = []format{
	{"json", "camel", "json"},
	{"json", "snake", "json-snake"},
	{"protobuf", "camel", "protobuf"},
	{"schema-registry-json", "camel", "json"},
	{"schema-registry-json", "snake", "json-snake"},
	{"schema-registry-protobuf", "camel", "protobuf"},
}
