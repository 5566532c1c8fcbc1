package table

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
	tablev1 "github.com/otelsink/otelsink/proto/otelsink/table/v1"
)

var (
	metricRow   = otlp.TableOf(&tablev1.MetricRow{})
	seriesID    = metricRow.Field("series_id")
	isMonotonic = metricRow.Field("is_monotonic")
	// The columns of text that are part of series_id, in the order of hashing.
	scopeIdentity  = []*otlp.Field{metricRow.Field("scope_name"), metricRow.Field("scope_version"), metricRow.Field("scope_schema_url")}
	metricIdentity = []*otlp.Field{metricRow.Field("name"), metricRow.Field("unit"), metricRow.Field("type"), metricRow.Field("aggregation_temporality")}
)

// A series holds what the points of a metric share. Users store series_id, so the
// hash, which docs/tables.md defines, must never change.
type series struct {
	attributes uint64 // the hash of the identifying map in the part that is being written
	// Each of these hashes continues the one before it.
	resource, scope, metric uint64

	// remembered says that the fields below are those of the last metric.
	remembered bool
	source     []byte // the metric without its point
	columns    []byte
	special    int      // where its entries in Protobuf.special end
	point      *mapping // of its points
	candidate  []byte   // the next source
}

// longestRemembered bounds the copies that are kept of a metric's own fields.
const longestRemembered = 1 << 10

// enterScope takes the columns of a scope that has just been written.
func (s *series) enterScope(columns []byte) {
	s.scope = otlp.HashPair(s.attributes, hashColumns(s.resource, columns, scopeIdentity))
	s.remembered = false
}

func hashColumns(hash uint64, columns []byte, identity []*otlp.Field) uint64 {
	for _, f := range identity {
		hash = otlp.HashWith(wire.Find(columns, f.Tag), hash)
	}
	return hash
}

// appendMetric appends a metric's own columns, those of its point, and series_id.
func (w *Protobuf) appendMetric(dst, body []byte) []byte {
	s := &w.series
	point, short := s.takeApart(body)
	if short && s.remembered && bytes.Equal(s.candidate, s.source) {
		dst, w.special = append(dst, s.columns...), w.special[:s.special]
	} else {
		dst = w.columns(dst, w.shape.item, body)
		own := dst[w.start:]
		monotonic, _ := wire.FindNumber(own, isMonotonic.Tag)
		s.metric = otlp.HashPair(min(monotonic, 1), hashColumns(s.scope, own, metricIdentity))
		s.remembered = short && !w.overflowed
		if s.remembered {
			s.source, s.candidate = s.candidate, s.source
			s.columns, s.special = append(s.columns[:0], own...), len(w.special)
		}
	}
	if point != nil && !w.full(dst) {
		dst = w.columns(dst, s.point, point)
	}
	var id [8]byte
	binary.BigEndian.PutUint64(id[:], otlp.HashPair(s.attributes, s.metric))
	return hex.AppendEncode(append(wire.AppendVarint(dst, seriesID.Tag), byte(2*len(id))), id[:])
}

// takeApart returns a metric's point, or nil. If the rest is short, it becomes the candidate.
func (s *series) takeApart(body []byte) (point []byte, short bool) {
	metric := otlp.Shapes[otlp.Metrics].Item
	s.candidate, short = s.candidate[:0], true
	keep := func(field []byte) {
		short = short && len(s.candidate)+len(field) <= longestRemembered
		if short {
			s.candidate = append(s.candidate, field...)
		}
	}
	for len(body) > 0 {
		tag, start, end := wire.FieldAt(body, 0)
		if f := metric.Lookup(tag); f.Msg == nil || f.List {
			keep(body[:end])
		} else {
			// This is the data. Its length is left out, since that varies with the point.
			s.candidate = wire.AppendVarint(s.candidate, tag)
			for data := body[start:end]; len(data) > 0; {
				tag, start, end := wire.FieldAt(data, 0)
				if f.Msg.Lookup(tag).List {
					point = data[start:end]
				} else {
					keep(data[:end])
				}
				data = data[end:]
			}
		}
		body = body[end:]
	}
	return point, short
}
