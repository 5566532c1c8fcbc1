package jsontext

import (
	"strings"
	"testing"
)

// The innermost text is spoilt after the first Skip, so a Skip that reads it again fails.
func TestSkipDoesNotReadALongValueAgain(t *testing.T) {
	const depth = 2000
	data := []byte(strings.Repeat("[", depth) + `"` + strings.Repeat("x", worthRemembering) + `"` + strings.Repeat("]", depth))
	r := Reader{Data: data, Revisits: true}
	if !r.Skip() || len(r.ends) > len(data)/(worthRemembering/2) {
		t.Fatalf("%v, with %d ends remembered", r.Err, len(r.ends))
	}
	data[depth] = '?'
	for start := range depth {
		r.Pos = start
		if !r.Skip() || r.Pos != len(data)-start {
			t.Fatalf("from %d: %v at %d", start, r.Err, r.Pos)
		}
	}
}
