// Package inputtest reads a message in an input format, for that format's tests.
package inputtest

import (
	"slices"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
)

// Limit is the MaxPayloadBytes of the readers here.
const Limit = 4 << 20

// NewReader returns a reader of one format.
func NewReader(f input.Format) *input.Reader {
	return input.NewReader(input.Config{Formats: []input.Format{f}, Limits: otlp.Limits{MaxPayloadBytes: Limit}.WithDefaults()})
}

// Items returns each item's bytes. It reads twice, and fails the test unless the
// results agree and the message is left as it was.
func Items(t testing.TB, r *input.Reader, m input.Message) ([]string, *otlp.Error) {
	t.Helper()
	original := string(m.Value)
	read := func() (items []string, e *otlp.Error) {
		if e := r.Read(m); e != nil {
			return nil, e
		}
		r.Payload.EachItem(false, func(it *otlp.Item) bool {
			items = append(items, string(it.Body))
			return true
		})
		return items, nil
	}
	first, e := read()
	second, again := read()
	if !slices.Equal(first, second) || (e == nil) != (again == nil) || original != string(m.Value) {
		t.Fatalf("two readings differ, or the message changed: %v, then %v", e, again)
	}
	return first, e
}

// Spans is Items for traces.
func Spans(t testing.TB, r *input.Reader, value []byte) (spans []*tracepb.Span, _ *otlp.Error) {
	t.Helper()
	items, e := Items(t, r, input.Message{Value: value})
	for _, item := range items {
		span := new(tracepb.Span)
		if err := proto.Unmarshal([]byte(item), span); err != nil {
			t.Fatal(err)
		}
		spans = append(spans, span)
	}
	return spans, e
}
