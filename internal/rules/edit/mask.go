package edit

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
)

// stars takes the place of each masked stretch, whatever its length.
const stars = "****"

// The parts of an e-mail address. Each way to join them is spelled out whole, so that its
// clue has the characters on both sides.
const (
	mailbox = `(?:[\pL\pM\pN_.%+-]+')*[\pL\pM\pN_.%+-]+`
	domain  = `(?:[\pL\pM\pN_-]+\.)+(?:xn--[\w-]+|[\pL\pM]{2,})`
)

// builtIns are the patterns that have names, apart from card. They allow for URL encoding.
var builtIns = map[string]string{
	"email":  mailbox + `@` + domain + `|` + mailbox + `%40` + domain,
	"bearer": `(?i:bearer)(?:[ \t+]|%20)+[\w.~+/%|:-]+=*`,
	"jwt":    `eyJ[\w-]+\.[\w-]*\.[\w-]*(?:\.[\w-]+){0,2}`,
}

// A pattern finds one kind of text.
type pattern struct {
	// clue is in every match.
	clue clue
	// find reports each match, which may be empty and may overlap others.
	find func(text []byte, found func(from, to int))
}

// Mask returns editors that hide what the patterns match in any text. A pattern is a
// regular expression, or one of the names email, card, bearer and jwt.
func Mask(patterns []string) (func() *Editor, error) {
	if len(patterns) == 0 || slices.Contains(patterns, "") {
		return nil, errors.New("give one or more patterns, none of them empty: email, card, bearer, jwt or a regular expression")
	}
	compiled := make([]pattern, len(patterns))
	for i, source := range patterns {
		p, err := compilePattern(source)
		if err != nil {
			// The pattern may spell out a secret, so the error does not quote it.
			return nil, fmt.Errorf("pattern %d is not a regular expression in RE2 syntax: %w", i+1, err)
		}
		compiled[i] = p
	}
	return func() *Editor {
		m := &masker{patterns: compiled}
		m.hide = m.mark
		return &Editor{masker: m}
	}, nil
}

func compilePattern(source string) (pattern, error) {
	if source == "card" {
		return pattern{clue: cardClue, find: findCards}, nil
	}
	if builtIn, ok := builtIns[source]; ok {
		source = builtIn
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if wrong, ok := errors.AsType[*syntax.Error](err); ok {
		return pattern{}, errors.New(wrong.Code.String())
	}
	re, err := regexp.Compile(source)
	if err != nil {
		return pattern{}, err
	}
	find := func(text []byte, found func(from, to int)) {
		// FindAllIndex would hold some 50 bytes for each match. A match is a slice of the
		// text, so its capacity tells its place.
		re.ReplaceAllFunc(text, func(match []byte) []byte {
			from := cap(text) - cap(match)
			found(from, from+len(match))
			return nil
		})
	}
	return pattern{clue: clueOf(tree), find: find}, nil
}

type masker struct {
	patterns []pattern
	// likely is the patterns whose clues the present message has.
	likely []*pattern
	// hidden tells for each byte of the present text, up to the last match, if it is in one.
	hidden []bool
	hide   func(from, to int) // mark, bound once
}

// mayMatch begins a message. Texts lie whole in its bytes, so one scan serves them all.
func (m *masker) mayMatch(message []byte) bool {
	m.likely = m.likely[:0]
	for i := range m.patterns {
		if p := &m.patterns[i]; p.clue.in(message) {
			m.likely = append(m.likely, p)
		}
	}
	return len(m.likely) > 0
}

func (m *masker) mark(from, to int) {
	if more := to - len(m.hidden); more > 0 {
		m.hidden = append(m.hidden, make([]bool, more)...)
	}
	for i := from; i < to; i++ {
		m.hidden[i] = true
	}
}

// maskText shows every pattern the original text, so that none spoils another's match.
func (e *Editor) maskText(at field) {
	m, text := e.masker, e.src[at.start:at.end]
	for _, p := range m.likely {
		if p.clue.in(text) {
			p.find(text, m.hide)
		}
	}
	if len(m.hidden) == 0 {
		return
	}
	opened := e.open(at)
	for i := 0; i < len(m.hidden) && !e.full(); i++ {
		from := i
		for i < len(m.hidden) && m.hidden[i] {
			i++
		}
		if i > from {
			e.cut(at.start+from, at.start+i)
			e.dst = append(e.dst, stars...)
		}
	}
	e.close(at, opened)

	const mostKept = 64 << 10
	m.hidden = m.hidden[:0]
	if cap(m.hidden) > mostKept {
		m.hidden = nil
	}
}
