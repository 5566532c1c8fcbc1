package cut

import (
	"iter"
	"slices"

	"github.com/otelsink/otelsink/internal/input/otlpjson"
	"github.com/otelsink/otelsink/internal/jsontext"
)

// isJSON reports whether text is objects and lists that follow one another.
func isJSON(text []byte) bool {
	t := jsontext.Reader{Data: text}
	for c, more := t.NextDocument(); more; c, more = t.NextDocument() {
		if c != '{' && c != '[' || !t.Skip() {
			return false
		}
	}
	return true
}

// documents yields those of a text that isJSON has accepted.
func documents(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		t := jsontext.Reader{Data: text}
		for _, more := t.NextDocument(); more; _, more = t.NextDocument() {
			start := t.Pos
			if !t.Skip() || !yield(text[start:t.Pos]) {
				return
			}
		}
	}
}

// elements yields those of a well-formed list. One that does not begin as an object or
// a string stays with the one before it, since the sink judges a list by its first element.
func elements(list []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		t := jsontext.Reader{Data: list}
		start, end := 0, 0
		for more := t.Open('[', ']'); more; more = t.More(']') {
			if c := t.Peek(); end == 0 || c == '{' || c == '"' {
				if end > 0 && !yield(list[start:end]) {
					return
				}
				start = t.Pos
			}
			t.Skip()
			end = t.Pos
		}
		if end > 0 {
			yield(list[start:end])
		}
	}
}

// list cuts a well-formed list at its elements.
func (c *cutter) list(list []byte, divide func([]byte) error) error {
	if list[0] != '[' {
		return ErrIndivisible
	}
	return c.within(frame{head: []byte("["), tail: []byte("]")}, func() error {
		return c.pack(elements(list), ",", divide)
	})
}

// value cuts an OTLP object, or a list of them.
func (c *cutter) value(level otlpjson.Level, text []byte) error {
	if text[0] == '{' {
		return c.object(level, text)
	}
	return c.list(text, func(element []byte) error {
		t := jsontext.Reader{Data: element}
		if element[0] != '{' || !t.Skip() {
			return ErrIndivisible
		}
		if err := c.object(level, element[:t.Pos]); err != nil || t.Pos == len(element) {
			return err
		}
		// What is left stayed with the object, and follows a comma.
		t.More(']')
		return c.pack(slices.Values([][]byte{element[t.Pos:]}), ",", indivisible)
	})
}

// object cuts each member that leads to items or points, and repeats the others.
func (c *cutter) object(level otlpjson.Level, text []byte) error {
	members := level.Members(text)
	var others []byte
	lists := 0
	for m := range members {
		if m.Inner != nil {
			lists++
			continue
		}
		if len(others)+len(m.Key)+len(m.Value) > c.room {
			return ErrIndivisible
		}
		others = append(others, ',')
		others = append(others, m.Key...)
		others = append(others, m.Value...)
	}
	if lists == 0 || lists > 1 && level.InMetric() {
		return ErrIndivisible
	}
	others = append(others, '}')
	for m := range members {
		if m.Inner == nil {
			continue
		}
		err := c.within(frame{head: append([]byte("{"), m.Key...), tail: others}, func() error {
			return c.pack(slices.Values([][]byte{m.Value}), "", func(value []byte) error { return c.value(*m.Inner, value) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}
