package otlp_test

import (
	"slices"
	"testing"

	"github.com/otelsink/otelsink/internal/otlp"
)

// extents makes a set from pairs of bounds, and joins none.
func extents(bounds ...uint64) (s otlp.Set) {
	for pair := range slices.Chunk(bounds, 2) {
		s = append(s, otlp.Extent{From: pair[0], To: pair[1]})
	}
	return s
}

func TestSetOperations(t *testing.T) {
	add := func(s, more otlp.Set) otlp.Set {
		s.Add(more...)
		return s
	}
	end := otlp.Everything.To
	for name, c := range map[string]struct{ got, want otlp.Set }{
		"Add joins what follows":      {add(extents(0, 2), extents(2, 3, 5, 6)), extents(0, 3, 5, 6)},
		"Add keeps the order":         {add(extents(2, 3), extents(0, 2)), extents(2, 3, 0, 2)},
		"Sorted joins neighbours":     {extents(7, 8, 2, 3, 0, 2, 3, 5).Sorted(), extents(0, 5, 7, 8)},
		"Sorted of nothing":           {extents().Sorted(), nil},
		"Without nothing":             {extents(1, 4).Without(nil), extents(1, 4)},
		"Without all":                 {extents(1, 4, 6, 7).Without(extents(0, end)), nil},
		"Without holes":               {extents(0, end).Without(extents(0, 1, 3, 4)), extents(1, 3, 4, end)},
		"Without a hole across a gap": {extents(0, 3, 5, 9).Without(extents(2, 6)), extents(0, 2, 6, 9)},
		"Without what lies outside":   {extents(3, 5).Without(extents(0, 3, 5, 6)), extents(3, 5)},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestSetTake(t *testing.T) {
	for _, c := range []struct{ bounds, taken, left otlp.Set }{
		{extents(0, 2), nil, extents(2, 5, 7, 9)},
		{extents(0, 3), extents(2, 3), extents(3, 5, 7, 9)},
		{extents(3, 4), extents(3, 4), extents(4, 5, 7, 9)},
		{extents(0, 20), extents(2, 5), extents(7, 9)},
		{extents(5, 7), nil, extents(7, 9)},
		{extents(9, 20), nil, nil},
	} {
		s := extents(2, 5, 7, 9)
		e, ok := s.Take(c.bounds[0])
		if ok != (c.taken != nil) || ok && e != c.taken[0] || !slices.Equal(s, c.left) {
			t.Errorf("within %v: took %v and left %v, want %v and %v", c.bounds, e, s, c.taken, c.left)
		}
	}
}
