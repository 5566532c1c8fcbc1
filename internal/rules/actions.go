package rules

import (
	"sort"

	"go.yaml.in/yaml/v3"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/edit"
	"github.com/otelsink/otelsink/internal/rules/subject"
)

// actions holds what a rule can do, by its key. Each fills in a rule from that key's value.
var actions = map[string]func(*parser, *Rule, *yaml.Node) error{
	"drop":   parseDrop,
	"sample": parseSample,
	"remove": func(_ *parser, r *Rule, n *yaml.Node) error { return r.redact(n, "remove", edit.Remove) },
	"hash":   parseHash,
	"mask":   func(_ *parser, r *Rule, n *yaml.Node) error { return r.redact(n, "mask", edit.Mask) },
	"set":    parseSet,
}

func parseDrop(_ *parser, r *Rule, n *yaml.Node) error {
	var on bool
	if err := n.Decode(&on); err != nil || !on {
		return errorAt(n, "drop must be true; put a condition in when, or delete the rule to keep everything")
	}
	r.Drops = func(*subject.Subject) bool { return true }
	return nil
}

func parseSample(_ *parser, r *Rule, n *yaml.Node) error {
	if r.Signal == otlp.Metrics {
		return errorAt(n, "metrics cannot be sampled, since their sums would be wrong; use drop with a condition")
	}
	var share float64
	if err := n.Decode(&share); err != nil || !isText(n) || !(share >= 0 && share <= 1) {
		return errorAt(n, "sample must be the share to keep, as a number from 0 to 1 without quotes, such as 0.1 for 10%%")
	}
	s := newSampler(share)
	r.Drops, r.Edit = s.drops, func() Editor { return s }
	return nil
}

func parseHash(p *parser, r *Rule, n *yaml.Node) error {
	if len(p.hashKey) == 0 {
		return errorAt(n, "hash needs a secret key; set OTELSINK_HASH_KEY or OTELSINK_HASH_KEY_FILE")
	}
	return r.redact(n, "hash", func(patterns []string) (func() *edit.Editor, error) { return edit.Hash(patterns, p.hashKey) })
}

// redact gives the rule the editor that build makes of a list of patterns. Plain text is
// refused, since "a, b" without brackets would be one pattern that hides neither.
func (r *Rule) redact(n *yaml.Node, action string, build func([]string) (func() *edit.Editor, error)) error {
	const fix = "%s must be a list of patterns, each in single quotes, such as ['a', 'b']"
	if n.Kind != yaml.SequenceNode || len(n.Content) == 0 {
		return errorAt(n, fix, action)
	}
	var patterns []string
	for _, entry := range n.Content {
		if !isText(resolved(entry)) {
			return errorAt(entry, fix, action)
		}
		patterns = append(patterns, resolved(entry).Value)
	}
	newEditor, err := build(patterns)
	if err != nil {
		firstWrong := sort.Search(len(patterns)-1, func(i int) bool {
			_, err := build(patterns[:i+1])
			return err != nil
		})
		return errorAt(n.Content[firstWrong], "%s: %v", action, err)
	}
	r.Edit, r.Redacts = func() Editor { return newEditor() }, true
	return nil
}

func parseSet(_ *parser, r *Rule, n *yaml.Node) error {
	places := []string{"resource", "scope", "attributes"}
	fields, err := fieldsOf(n, "set", places)
	if err != nil {
		return err
	}
	values := make([]map[string]any, len(places))
	for i, place := range places {
		if fields[place] == nil {
			continue
		}
		if values[i], err = attributesOf(fields[place], place); err != nil {
			return err
		}
	}
	newEditor, err := edit.Set(values[0], values[1], values[2])
	if err != nil {
		return errorAt(n, "set: %v", err)
	}
	r.Edit = func() Editor { return newEditor() }
	return nil
}
