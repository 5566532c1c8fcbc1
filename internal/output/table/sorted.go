package table

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

type pair struct{ key, value []byte }

// A sorter puts maps in the order of their keys. Maps nest, so its lists are stacks.
type sorter struct {
	pairs []pair
	order []int32
	// known holds the orders of earlier maps by the lengths of their keys. Items
	// mostly repeat the same keys, and checking an order is cheaper than finding it.
	known [1 << knownBits]struct {
		length int
		order  [48]int32
	}
}

const knownBits = 6

// A sortedMap is a map's pairs, and their indexes by key and then by place.
type sortedMap struct {
	pairs   []pair
	order   []int32
	repeats bool // a key may be repeated
}

// sort reads a map, which must be released before any that was read earlier.
func (w *Protobuf) sort(list wire.Cursor) sortedMap {
	const mixer = 0x9e3779b97f4a7c15
	s := &w.sorter
	base, lengths := len(s.pairs), uint64(0)
	for list.Next() {
		if len(s.pairs)*limitPerAttribute >= w.limit {
			w.overflowed = true
			break
		}
		key, value := otlp.KeyAndValue(list.Value)
		s.order = append(s.order, int32(len(s.pairs)-base))
		s.pairs = append(s.pairs, pair{key, value})
		lengths = (lengths + uint64(len(key))) * mixer
	}
	m := sortedMap{pairs: s.pairs[base:], order: s.order[base:]}
	if len(m.pairs) < 2 {
		return m
	}
	known := &s.known[lengths>>(64-knownBits)]
	if known.length == len(m.order) {
		copy(m.order, known.order[:])
		if m.ascends() {
			return m
		}
	}
	slices.SortFunc(m.order, func(a, b int32) int {
		return cmp.Or(bytes.Compare(m.pairs[a].key, m.pairs[b].key), int(a-b))
	})
	m.repeats = !m.ascends()
	if len(m.order) <= len(known.order) {
		known.length = copy(known.order[:], m.order)
	}
	return m
}

// ascends reports whether each key is greater than the one before it.
func (m *sortedMap) ascends() bool {
	for i := 1; i < len(m.order); i++ {
		if bytes.Compare(m.at(i-1).key, m.at(i).key) >= 0 {
			return false
		}
	}
	return true
}

func (m *sortedMap) at(i int) *pair { return &m.pairs[m.order[i]] }

// release takes a map off the stacks, which then hold on to none of its payload.
func (s *sorter) release(m *sortedMap) {
	base := len(s.pairs) - len(m.pairs)
	clear(s.pairs[base:])
	s.pairs, s.order = s.pairs[:base], s.order[:base]
}
