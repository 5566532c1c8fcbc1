package condition

import (
	"math"
	"testing"

	"github.com/google/cel-go/common/types"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/table"
	"github.com/otelsink/otelsink/internal/rules/subject"
	"github.com/otelsink/otelsink/internal/wire"
)

func rowOf(t *testing.T, s *subject.Subject) *dynamicpb.Message {
	t.Helper()
	it := &otlp.Item{Signal: s.Signal, Resource: *s.Resource, Scope: *s.Scope, Body: s.Item}
	if s.Signal == otlp.Metrics {
		it.Body = nil
		for i := 0; i < len(s.Metric); {
			tag, start, end := wire.FieldAt(s.Metric, i)
			content := s.Metric[start:end:end]
			if f := otlp.Shapes[otlp.Metrics].Item.Lookup(tag); f.Msg != nil && !f.List && s.Message != nil {
				content = wire.AppendBytes(content, f.Msg.Fields[0].Tag, s.Item)
			}
			it.Body, i = wire.AppendBytes(it.Body, tag, content), end
		}
	}
	w, row := table.NewProtobuf(math.MaxInt32), dynamicpb.NewMessage(rows[s.Signal])
	if err := proto.Unmarshal(w.AppendItem(w.AppendScope(w.AppendResource(nil, it), it), it), row); err != nil {
		t.Fatal(err)
	}
	return row
}

func TestScalarsEqualTheRows(t *testing.T) {
	for _, c := range truths {
		row := rowOf(t, c.subject)
		fields := row.Descriptor().Fields()
		for i := range fields.Len() {
			f := fields.Get(i)
			name := string(f.Name())
			unspecified := c.name == "no severity" && (name == "severity" || name == "severity_number")
			if f.IsList() || f.IsMap() || onlyInRows[name] != "" || unspecified {
				continue
			}
			var want any
			if row.Has(f) && f.Message() != nil {
				want = row.Get(f).Message().Interface()
			} else if row.Has(f) {
				want = row.Get(f).Interface()
			}
			registry, _ := types.NewRegistry()
			if got := columns[name].forCEL(c.subject); types.Equal(got, registry.NativeToValue(want)) != types.True {
				t.Errorf("%s: %s is %v, and %v in the row", c.name, name, got, want)
			}
		}
	}
}
