package edit

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A clue is needles of which every match of a pattern holds at least one. Looking for
// them is far quicker than the pattern. An empty clue rules nothing out.
type clue []*needle

// mostNeedles is where looking for each of them stops being quicker.
const mostNeedles = 32

func (c clue) in(text []byte) bool {
	for _, n := range c {
		if n.in(text) {
			return true
		}
	}
	return len(c) == 0
}

// worth is higher for a clue that rules out more.
func (c clue) worth() float64 {
	if len(c) == 0 {
		return 0
	}
	least := c[0].rarity
	for _, n := range c {
		least = min(least, n.rarity)
	}
	return least
}

func clueOf(re *syntax.Regexp) clue {
	var r clueReader
	r.read(re)
	r.endRun()
	return r.best
}

// A clueReader goes through an expression from left to right.
type clueReader struct {
	// run is the bytes that must come just before this point, one after another.
	run  []byteSet
	best clue
}

func (r *clueReader) read(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			r.read(sub)
		}
	case syntax.OpLiteral:
		for _, c := range re.Rune {
			r.readLiteral(c, re.Flags&syntax.FoldCase != 0)
		}
	case syntax.OpCharClass:
		r.readClass(re.Rune)
	case syntax.OpPlus:
		r.read(re.Sub[0])
		r.endRepeat(re.Sub[0])
	case syntax.OpRepeat:
		for range min(re.Min, longestNeedle) {
			r.read(re.Sub[0])
		}
		if re.Min == 0 {
			r.endRun()
		} else if re.Max != re.Min || re.Min > longestNeedle {
			r.endRepeat(re.Sub[0])
		}
	case syntax.OpAlternate:
		r.endRun()
		r.offer(clueOfAny(re.Sub))
	default:
		r.endRun()
	}
}

// endRepeat follows one or more of something. The last of them begins the next run,
// which is how `\w+@\w+` rules out the "/@" of a path.
func (r *clueReader) endRepeat(repeated *syntax.Regexp) {
	r.endRun()
	if len(repeated.Sub) == 0 {
		r.read(repeated)
	}
}

func clueOfAny(branches []*syntax.Regexp) (all clue) {
	for _, branch := range branches {
		c := clueOf(branch)
		if len(c) == 0 || len(all)+len(c) > mostNeedles {
			return nil
		}
		all = append(all, c...)
	}
	return all
}

func (r *clueReader) readLiteral(c rune, anyCase bool) {
	cases := []rune{c}
	if anyCase {
		cases = everyCase(c)
	}
	// The replacement character also matches any byte that is not UTF-8.
	if len(cases) > 1 || c == utf8.RuneError {
		var ranges []rune
		for _, c := range cases {
			ranges = append(ranges, c, c)
		}
		r.readClass(ranges)
		return
	}
	for _, b := range utf8.AppendRune(nil, c) {
		var set byteSet
		set[b] = true
		r.extend(set)
	}
}

// readClass takes pairs of a lowest and a highest character. Past ASCII a character's
// length is unknown, so its first byte ends one run and its last begins the next.
func (r *clueReader) readClass(ranges []rune) {
	var set byteSet
	wide := false
	for pair := range slices.Chunk(ranges, 2) {
		for c := pair[0]; c <= min(pair[1], utf8.RuneSelf-1); c++ {
			set[c] = true
		}
		wide = wide || pair[1] >= utf8.RuneSelf
	}
	if wide {
		for b := utf8.RuneSelf; b < len(set); b++ {
			set[b] = true
		}
		r.extend(set)
		r.endRun()
	}
	r.extend(set)
}

func (r *clueReader) extend(set byteSet) {
	if len(r.run) == longestNeedle {
		r.endRun()
	}
	r.run = append(r.run, set)
}

func (r *clueReader) endRun() {
	if len(r.run) > 0 {
		r.offer(clue{newNeedle(r.run)})
	}
	r.run = nil
}

func (r *clueReader) offer(c clue) {
	if c.worth() > r.best.worth() {
		r.best = c
	}
}
