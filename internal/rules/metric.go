package rules

import (
	"bytes"
	"slices"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/subject"
	"github.com/otelsink/otelsink/internal/wire"
)

// A metricBuilder puts a metric together again from the points that are kept. Points
// around which the rules have left different things make different metrics.
type metricBuilder struct {
	versions  [subject.Item]*version // around the points so far
	points    []byte                 // as fields of the metric's data
	positions []uint32
	from      uint64 // the position at which the metric that is being built begins
}

func (r *Runner) runOnMetric(it *otlp.Item) {
	data, metric := it.Data(), &version{message: otlp.Shapes[otlp.Metrics].Item, bytes: it.Body}
	r.around[subject.Metric].reset()
	r.subject.Data, r.original[subject.Metric] = data, metric
	if it.Points(it.Extent) == 0 {
		if r.apply(nil, nil) {
			r.keep(otlp.Kept{Body: r.lasting(r.subject.Metric, it.Body), Extent: it.Extent}, r.current)
		}
		return
	}
	metric.bytes = it.Part(otlp.Extent{From: it.Extent.From, To: it.Extent.From}).Body
	points, b := data.Msg.Fields[0], &r.metric
	b.points, b.positions, b.from = b.points[:0], b.positions[:0], it.Extent.From
	position, untouched := it.Extent.From, true
	for point := range it.EachPoint {
		kept := r.apply(points.Msg, point)
		if r.err != nil {
			return
		}
		untouched = untouched && kept && r.current[subject.Metric] == metric && bytes.Equal(r.subject.Item, point)
		if kept && len(b.positions) > 0 && r.current != b.versions {
			r.finishMetric(data, position)
			untouched = false
		}
		if kept {
			b.versions, b.points = r.current, wire.AppendBytes(b.points, points.Tag, r.subject.Item)
			b.positions = append(b.positions, uint32(position-b.from))
			r.checkSize(len(b.points))
		}
		position++
	}
	if untouched {
		r.keep(otlp.Kept{Body: it.Body, Extent: it.Extent}, b.versions)
	} else if len(b.positions) > 0 {
		r.finishMetric(data, it.Extent.To)
	}
}

// finishMetric keeps the points so far as one metric, which reaches to the given position.
func (r *Runner) finishMetric(data *otlp.Field, to uint64) {
	b := &r.metric
	r.draft = r.draft[:0]
	metric := b.versions[subject.Metric].bytes
	for i := 0; i < len(metric); {
		tag, from, end := wire.FieldAt(metric, i)
		if tag == data.Tag {
			r.draft = wire.AppendVarint(wire.AppendVarint(r.draft, tag), uint64(len(b.points)+end-from))
			r.draft = append(append(r.draft, b.points...), metric[from:end]...)
		} else {
			r.draft = append(r.draft, metric[i:end]...)
		}
		i = end
	}
	body := r.store(&r.items, r.draft)
	r.keep(otlp.Kept{Body: body, Extent: otlp.Extent{From: b.from, To: to}, Points: slices.Clone(b.positions)}, b.versions)
	b.points, b.positions, b.from = b.points[:0], b.positions[:0], to
}
