package otlp

import (
	"cmp"
	"slices"
)

// An Extent is a half-open range of positions in a payload. Each item has its
// own stretch of positions, within which a metric's data points are numbered,
// and one item's stretch ends where the next one's begins. Positions depend on
// the payload alone, so they can record progress across tries and size limits.
type Extent struct{ From, To uint64 }

// Everything covers any payload.
var Everything = Extent{0, 1<<64 - 1}

// pointBits is how many of a position's bits number the data points.
const pointBits = 32

// EndsItem reports whether the extent reaches to the end of an item.
func (e Extent) EndsItem() bool { return e.To%(1<<pointBits) == 0 }

// A Set is positions in a payload, as extents that do not overlap.
type Set []Extent

// Add adds extents, and joins each to the last one if it follows that.
func (s *Set) Add(extents ...Extent) {
	for _, e := range extents {
		if n := len(*s); n > 0 && (*s)[n-1].To == e.From {
			(*s)[n-1].To = e.To
		} else {
			*s = append(*s, e)
		}
	}
}

// Sorted returns the set in order, with neighbours joined. It reuses s.
func (s Set) Sorted() Set {
	slices.SortFunc(s, func(a, b Extent) int { return cmp.Compare(a.From, b.From) })
	joined := s[:0]
	joined.Add(s...)
	return joined
}

// Take removes the positions before the end of the first stretch of a sorted set
// that lies within bounds, and returns that stretch.
func (s *Set) Take(bounds Extent) (Extent, bool) {
	for len(*s) > 0 && (*s)[0].To <= bounds.From {
		*s = (*s)[1:]
	}
	if len(*s) == 0 || (*s)[0].From >= bounds.To {
		return Extent{}, false
	}
	first := &(*s)[0]
	taken := Extent{max(first.From, bounds.From), min(first.To, bounds.To)}
	first.From = taken.To
	if first.From == first.To {
		*s = (*s)[1:]
	}
	return taken, true
}

// Without returns the positions of s that are not in other. Both must be sorted.
func (s Set) Without(other Set) (rest Set) {
	other = slices.Clone(other)
	for _, e := range s {
		for hole, ok := other.Take(e); ok; hole, ok = other.Take(e) {
			if e.From < hole.From {
				rest.Add(Extent{e.From, hole.From})
			}
			e.From = hole.To
			if e.From == e.To {
				break
			}
		}
		if e.From < e.To {
			rest.Add(e)
		}
	}
	return rest
}
