package rules

import (
	"slices"
	"strings"
)

// Names returns the names of the rules, in their order.
func (s *Set) Names() (names []string) {
	for _, rule := range s.Rules {
		names = append(names, rule.Name)
	}
	return names
}

// A HeaderReader is a Condition that reads the message's headers.
type HeaderReader interface {
	// Headers names them.
	Headers() []string
}

// Headers names the message headers that conditions read, in lower case.
func (s *Set) Headers() (names []string) {
	for _, rule := range s.Rules {
		if rule.When == nil {
			continue
		}
		if reader, ok := rule.When().(HeaderReader); ok {
			for _, name := range reader.Headers() {
				names = append(names, strings.ToLower(name))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
