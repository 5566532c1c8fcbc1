// Package route decides where items go: it expands topic templates, caps the
// number of tenants, and keeps one whose topic is unavailable from holding up the rest.
package route

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	longestName = 249
	nameRule    = "1 to 249 letters, digits, '.', '_' and '-'"
)

func legalText(s string) bool {
	for _, c := range []byte(s) {
		legal := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '_' || c == '-'
		if !legal {
			return false
		}
	}
	return true
}

// Legal reports whether Kafka takes name for a topic.
func Legal(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= longestName && legalText(name)
}

// A Template is a name such as "otel-logs-{resource.service.namespace:shared}".
// It is safe for concurrent use.
type Template struct {
	text, prefix string
	placeholders []placeholder
	fixedLength  int
	fallback     string
	pattern      *regexp.Regexp // of every name that it can give
}

type placeholder struct {
	header   bool // or else a resource attribute
	name     string
	fallback string // "" if there is none
	suffix   string // the fixed text after it
}

func (p placeholder) String() string {
	if p.header {
		return fmt.Sprintf("the header %q", p.name)
	}
	return fmt.Sprintf("the resource attribute %q", p.name)
}

// Parse reads a name, or a template with {resource.KEY} and {header.NAME}, each
// optionally with ":default" before its closing brace.
func Parse(text string) (*Template, error) {
	pieces := strings.Split(text, "{")
	t := &Template{text: text, prefix: pieces[0], fixedLength: len(pieces[0])}
	if len(pieces) > 1 && t.prefix == "" {
		return nil, errors.New("a template must begin with fixed text, so that a payload cannot name any topic it likes")
	}
	shortest, pattern := t.prefix, regexp.QuoteMeta(t.prefix)
	for _, piece := range pieces[1:] {
		inside, suffix, closed := strings.Cut(piece, "}")
		source, fallback, hasFallback := strings.Cut(inside, ":")
		kind, name, _ := strings.Cut(source, ".")
		if !closed || name == "" || kind != "resource" && kind != "header" || hasFallback && fallback == "" {
			return nil, errors.New("a placeholder must be {resource.KEY} or {header.NAME}, with an optional :default that is not empty")
		}
		if kind == "header" {
			name = strings.ToLower(name)
		}
		t.placeholders = append(t.placeholders, placeholder{kind == "header", name, fallback, suffix})
		t.fixedLength += len(suffix)
		shortest, pattern = shortest+cmp.Or(fallback, "x")+suffix, pattern+".+"+regexp.QuoteMeta(suffix)
	}
	if !Legal(shortest) {
		return nil, errors.New("a topic's name must be " + nameRule)
	}
	t.pattern = regexp.MustCompile("^" + pattern + "$")
	none := func(string) string { return "" }
	t.fallback, _ = t.Expand(none, none)
	return t, nil
}

func (t *Template) String() string { return t.text }

// Fixed reports whether the template is a plain name.
func (t *Template) Fixed() bool { return len(t.placeholders) == 0 }

// Default returns the name that the template gives where it finds no value, or
// "" if some placeholder has no default.
func (t *Template) Default() string { return t.fallback }

// Expand returns the name for the given attributes and headers, where "" stands
// for a missing one. A value is used as it is or not at all, since any rewriting
// could turn one tenant's name into another's. The error quotes no value.
func (t *Template) Expand(attribute, header func(name string) string) (string, error) {
	name := t.prefix
	for _, p := range t.placeholders {
		lookUp := attribute
		if p.header {
			lookUp = header
		}
		value := cmp.Or(lookUp(p.name), p.fallback)
		switch {
		case value == "":
			return "", fmt.Errorf("%v is missing or empty, and the topic's template has no default", p)
		case !legalText(value) || len(name)+len(value)+len(p.suffix) > longestName:
			return "", fmt.Errorf("%v makes no legal topic name, which is %s", p, nameRule)
		}
		name += value + p.suffix
	}
	return name, nil
}
