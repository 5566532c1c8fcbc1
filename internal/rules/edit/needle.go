package edit

import (
	"bytes"
	"math"
)

// longestNeedle bounds the work for each byte of a text.
const longestNeedle = 16

type byteSet [256]bool

// A needle is a run of bytes, each from its own set.
type needle struct {
	sets []byteSet
	// rarity is minus the logarithm of the chance that it begins at some place in a text.
	rarity float64
	// anchor is the index of the rarest set that holds only one byte, or -1.
	anchor     int
	anchorByte byte
	// skip is how far the needle can move on, by the byte under its end, as in Horspool's search.
	skip [256]uint8
}

// share guesses what part of telemetry's text a byte makes up. Only speed depends on it.
func share(b byte) float64 {
	switch {
	case 'a' <= b && b <= 'z', isDigit(b), b == '.', b == ' ':
		return 0.02
	case isLetter(b), b == '-', b == '_', b == '/', b == ':':
		return 0.005
	}
	return 0.0003
}

func newNeedle(sets []byteSet) *needle {
	n := &needle{sets: sets, anchor: -1}
	last := len(sets) - 1
	for b := range n.skip {
		n.skip[b] = uint8(len(sets))
	}
	for i := range sets {
		var members []byte
		var chance float64
		for b, in := range &sets[i] {
			if in {
				members = append(members, byte(b))
				chance += share(byte(b))
			}
			if in && i < last {
				n.skip[b] = uint8(last - i)
			}
		}
		n.rarity -= math.Log(chance)
		if len(members) == 1 && (n.anchor < 0 || chance < share(n.anchorByte)) {
			n.anchor, n.anchorByte = i, members[0]
		}
	}
	return n
}

func (n *needle) in(text []byte) bool {
	last := len(n.sets) - 1
	for len(text) > last {
		if n.anchor >= 0 {
			i := bytes.IndexByte(text[n.anchor:len(text)-last+n.anchor], n.anchorByte)
			if i < 0 {
				return false
			}
			text = text[i:]
		}
		if n.begins(text) {
			return true
		}
		text = text[n.skip[text[last]]:]
	}
	return false
}

func (n *needle) begins(text []byte) bool {
	for i := len(n.sets) - 1; i >= 0; i-- {
		if !n.sets[i][text[i]] {
			return false
		}
	}
	return true
}
