// Package rules drops, samples and redacts items on their wire bytes, between
// reading and writing. The result depends on the message and the rules alone.
package rules

import (
	"slices"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/subject"
)

// A Set is rules in their order. It is safe for concurrent use.
type Set struct{ Rules []Rule }

// A Rule is one entry of the list.
type Rule struct {
	// Name labels its counters.
	Name string
	// Signal is Auto for a rule that applies to all.
	Signal otlp.Signal
	// When, if not nil, returns a condition for one goroutine.
	When func() Condition
	// Drops, if not nil, decides whether an item is dropped.
	Drops func(*subject.Subject) bool
	// Edit, if not nil, returns an editor for one goroutine. It changes what is not dropped.
	Edit func() Editor
	// Redacts says that the rule is applied where its condition fails, and that bytes
	// which have not passed it are private.
	Redacts bool
}

// A Condition chooses items. Its error must quote no value.
type Condition interface {
	Holds(*subject.Subject) (bool, error)
}

// An Editor changes one part of a subject. It must depend on its arguments alone,
// since its work on a resource or a scope serves all their items.
type Editor interface {
	// Edit appends the changed form of b, which is a regular m, and must be regular too.
	// If nothing changes, it returns false and need append nothing. It may stop once dst
	// is longer than limit, and the payload is then refused.
	Edit(dst []byte, part subject.Part, m *otlp.Message, b []byte, limit int) (_ []byte, changed bool)
}

// Redacts reports whether some rule does.
func (s *Set) Redacts() bool {
	return slices.ContainsFunc(s.Rules, func(r Rule) bool { return r.Redacts })
}
