package edit

import (
	"encoding/binary"
	"slices"

	"github.com/otelsink/otelsink/internal/wire"
)

// A field is three offsets in the source: of its tag, of its value, and of what follows.
type field struct{ tag, start, end int }

// A splicer writes a changed copy of a message, from front to back. It copies what
// lies between two changes only when the second one comes.
type splicer struct {
	src, dst []byte
	limit    int
	// done is how much of src has been copied or left out.
	done int
	cuts int
}

// An opening is the state in which a field's value was entered.
type opening struct {
	start int // where the value begins in dst, or would
	cuts  int
}

// cut leaves out src[from:to]. What is appended to dst next takes its place.
func (s *splicer) cut(from, to int) {
	s.dst = append(s.dst, s.src[s.done:from]...)
	s.done = to
	s.cuts++
}

// open precedes any cut within a length-delimited field.
func (s *splicer) open(at field) opening {
	return opening{start: len(s.dst) + at.start - s.done, cuts: s.cuts}
}

// close corrects the field's length if its value was cut.
func (s *splicer) close(at field, o opening) {
	if s.cuts != o.cuts {
		s.correctLength(at, o)
	}
}

// correctLength moves the value only if its length now takes more or fewer bytes.
func (s *splicer) correctLength(at field, o opening) {
	if s.full() {
		return
	}
	s.cut(at.end, at.end)
	_, afterTag := wire.VarintAt(s.src, at.tag)
	var room [binary.MaxVarintLen64]byte
	length := wire.AppendVarint(room[:0], uint64(len(s.dst)-o.start))
	if old := s.dst[o.start-(at.start-afterTag) : o.start]; len(old) == len(length) {
		copy(old, length)
	} else {
		s.dst = slices.Replace(s.dst, o.start-len(old), o.start, length...)
	}
}

// full reports whether the copy has passed its limit. It then stays past it.
func (s *splicer) full() bool { return len(s.dst) > s.limit && s.cuts > 0 }

// finish returns the copy, and lets go of both it and the source.
func (s *splicer) finish() (dst []byte, changed bool) {
	dst, changed = s.dst, s.cuts > 0
	if changed && !s.full() {
		dst = append(dst, s.src[s.done:]...)
	}
	*s = splicer{}
	return dst, changed
}
