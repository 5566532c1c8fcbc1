package delivery

import (
	"fmt"

	"github.com/otelsink/otelsink/pkg/convert"
)

const (
	// largestAside bounds the memory that a letter takes while it is gathered.
	largestAside = 8 << 20
	// Past either of these, the rest of a payload's unwritable items share letters.
	// A tiny payload can inflate to very many resources, or to many items that
	// would each take a copy of a large one.
	mostLetters     = 1000
	mostLetterBytes = 64 << 20
)

// An aside gathers unwritable items, so that they make one letter and not one each.
type aside struct {
	Rejection
	routeKey
	extract convert.Extract
	covers  extents
	items   int
	first   int // bytes up to the end of the first item
}

// tooManyLetters reports whether the payload's further items must share letters.
func (s *sending) tooManyLetters() bool {
	return s.letters >= mostLetters || s.letterBytes >= mostLetterBytes
}

// setAside gathers the part e of an item, and reports whether the batch goes on.
func (s *sending) setAside(it *convert.Item, e convert.Extent, why Rejection, to routeKey) bool {
	if s.aside.signal != it.Signal() && !s.flushAside() {
		return false
	}
	a := &s.aside
	a.extract.Add(it.Part(e))
	a.covers.add(e)
	s.todo.discardBefore(e.To)
	if a.items == 0 {
		a.Rejection, a.routeKey, a.first = why, to, a.extract.Len()
		if s.tooManyLetters() {
			a.topic, a.Reason = "", convert.ReasonTooManyItems
			a.Text = fmt.Sprintf("the payload has made %d dead letters of %d bytes, so its other unwritable items share letters; the first here: %s",
				s.letters, s.letterBytes, why.Text)
		}
	}
	a.items++
	return a.extract.Len()-a.first < largestAside || s.flushAside()
}

// endAside ends the letter that is being gathered, unless letters are shared.
func (s *sending) endAside() bool { return s.tooManyLetters() || s.flushAside() }

// flushAside rejects what has been gathered, and reports whether the batch goes on.
func (s *sending) flushAside() bool {
	a := s.aside
	if a.items == 0 {
		return true
	}
	s.aside = aside{}
	return s.reject(rejected{
		Rejection: a.Rejection, routeKey: a.routeKey, covers: a.covers, value: a.extract.Take(),
		returned: s.message.Replay && a.items == s.items,
	})
}

// undoAside makes what is gathered, but in no letter yet, unsent again.
func (s *sending) undoAside() {
	s.todo, s.aside = append(s.aside.covers, s.todo...), aside{}
}
