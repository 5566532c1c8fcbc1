package edit

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// keyPatterns is an automaton with one bit for each place in each pattern: before its
// first character, and after each one other than "*". A set of places says how far a
// key has got in every pattern, so a nested key goes on from where its parent ended,
// and no key is read twice.
type keyPatterns struct {
	first, last places
	starred     places // those at which a "*" takes any character
	// ascii and others give the places that a character leads to.
	ascii  [utf8.RuneSelf]places
	others map[rune]places
	none   places
	// shortest is the fewest characters that match, and initials the bytes that can come first.
	shortest int
	initials byteSet
}

type places []uint64

func (p places) add(place int) { p[place/64] |= 1 << (place % 64) }

func compileKeys(patterns []string) (*keyPatterns, error) {
	if len(patterns) == 0 || slices.Contains(patterns, "") {
		return nil, errors.New(`give one or more keys, none of them empty, such as [user.id, "http.request.header.*"]`)
	}
	count := 0
	for _, pattern := range patterns {
		count += 1 + len(pattern)
	}
	empty := func() places { return make(places, (count+63)/64) }
	k := &keyPatterns{first: empty(), last: empty(), starred: empty(), none: empty(), others: map[rune]places{}}
	k.shortest = count
	place := 0
	for _, pattern := range patterns {
		k.shortest = min(k.shortest, utf8.RuneCountInString(pattern)-strings.Count(pattern, "*"))
		k.first.add(place)
		for _, r := range pattern {
			if r == '*' {
				k.starred.add(place)
				continue
			}
			place++
			for _, c := range everyCase(r) {
				if k.others[c] == nil {
					k.others[c] = empty()
				}
				k.others[c].add(place)
			}
		}
		k.last.add(place)
		place++
	}
	for c := range k.ascii {
		k.ascii[c] = k.after(rune(c))
	}
	for c := range k.initials {
		k.initials[c] = c >= utf8.RuneSelf || k.advance(slices.Clone(k.first), k.ascii[c])
	}
	return k, nil
}

// everyCase returns a character and all that differ from it only in case.
func everyCase(r rune) []rune {
	cases := []rune{r}
	for c := unicode.SimpleFold(r); c != r; c = unicode.SimpleFold(c) {
		cases = append(cases, c)
	}
	return cases
}

func (k *keyPatterns) after(r rune) places {
	if p := k.others[r]; p != nil {
		return p
	}
	return k.none
}

// advance moves on by one character, and reports whether any pattern can still match.
func (k *keyPatterns) advance(now, allowed places) bool {
	var carry, alive uint64
	for i, word := range now {
		now[i] = (word<<1|carry)&allowed[i] | word&k.starred[i]
		carry = word >> 63
		alive |= now[i]
	}
	return alive != 0
}

// A keyMatcher matches a key alone, and joined by dots to the keys of the maps around it.
type keyMatcher struct {
	*keyPatterns
	// starts is a stack of the places at which the keys of each enclosing map begin.
	starts places
	now    places
}

func (k *keyPatterns) newMatcher() *keyMatcher {
	return &keyMatcher{keyPatterns: k, starts: slices.Clone(k.first), now: slices.Clone(k.none)}
}

// rulesOut is a quick test that most keys fail to match. It does not prepare for enter.
func (m *keyMatcher) rulesOut(key []byte) bool {
	outermost := len(m.starts) == len(m.now)
	return outermost && (len(key) < m.shortest || len(key) > 0 && !m.initials[key[0]])
}

func (m *keyMatcher) matches(key []byte) bool {
	now := m.now
	copy(now, m.starts[len(m.starts)-len(now):])
	for i := 0; i < len(key); {
		var allowed places
		if c := key[i]; c < utf8.RuneSelf {
			allowed = m.ascii[c]
			i++
		} else {
			r, size := utf8.DecodeRune(key[i:])
			allowed = m.after(r)
			i += size
		}
		if !m.advance(now, allowed) {
			return false
		}
	}
	for i, word := range now {
		if word&m.last[i] != 0 {
			return true
		}
	}
	return false
}

// enter makes the key that was last tried the parent of those that follow, until leave.
func (m *keyMatcher) enter() {
	m.advance(m.now, m.ascii['.'])
	for i, word := range m.now {
		m.starts = append(m.starts, word|m.first[i])
	}
}

func (m *keyMatcher) leave() { m.starts = m.starts[:len(m.starts)-len(m.now)] }
