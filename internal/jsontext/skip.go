package jsontext

import "fmt"

// deepestSkipped is more than the highest limit on depth lets any reader enter.
const deepestSkipped = 1 << 16

// ErrTooDeep is the failure of a Skip that went past that depth.
var ErrTooDeep = fmt.Errorf("the JSON is nested more than %d deep", deepestSkipped)

// worthRemembering is how many bytes a second Skip of a value would have to read
// for its end to be remembered. It bounds both that work and the memory.
const worthRemembering = 256

// A bracket is an object or list that Skip is inside.
type bracket struct {
	start   int
	jumped  int // bytes inside it that a second Skip would not read
	closing byte
}

// Skip checks and passes over one value, without recursion.
func (t *Reader) Skip() bool {
	t.nesting = t.nesting[:0]
	for {
		entered := false
		switch c := t.Peek(); c {
		case '{', '[':
			entered = t.enter(c)
			if len(t.nesting) > deepestSkipped {
				t.Err = ErrTooDeep
				return false
			}
		case '"':
			if _, ok := t.Quoted(); !ok {
				return false
			}
		default:
			if t.NumberText() == nil && !t.Take("true") && !t.Take("false") && !t.Take("null") {
				return t.Expected("a value")
			}
		}
		for !entered && len(t.nesting) > 0 && !t.More(t.nesting[len(t.nesting)-1].closing) {
			if t.Err != nil {
				return false
			}
			t.leave()
		}
		if len(t.nesting) == 0 {
			return true
		}
		if t.nesting[len(t.nesting)-1].closing == '}' {
			if _, ok := t.Key(); !ok {
				return false
			}
		}
	}
}

// enter goes into an object or list, or past it if it is empty or its end is known.
func (t *Reader) enter(opening byte) bool {
	start, closing := t.Pos, opening+2 // in ASCII, for both kinds
	if end, known := t.ends[start]; known {
		t.Pos = end
		t.noteJump(end - start - jumpCost)
		return false
	}
	if !t.Open(opening, closing) {
		return false
	}
	t.nesting = append(t.nesting, bracket{start: start, closing: closing})
	return true
}

// leave ends the innermost bracket at the cursor.
func (t *Reader) leave() {
	b := t.nesting[len(t.nesting)-1]
	t.nesting = t.nesting[:len(t.nesting)-1]
	if t.Revisits && t.Pos-b.start-b.jumped >= worthRemembering {
		if t.ends == nil {
			t.ends = map[int]int{}
		}
		t.ends[b.start], b.jumped = t.Pos, t.Pos-b.start-jumpCost
	}
	t.noteJump(b.jumped)
}

// jumpCost is how many bytes a jump itself counts for.
const jumpCost = 8

// noteJump credits bytes that need no reading to the bracket around them.
func (t *Reader) noteJump(length int) {
	if len(t.nesting) > 0 {
		t.nesting[len(t.nesting)-1].jumped += length
	}
}
