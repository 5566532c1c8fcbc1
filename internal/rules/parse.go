package rules

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/condition"
)

// Parse reads a YAML list of rules. hashKey is empty if there is none. The error joins
// one for each wrong rule, which gives its line and the fix.
func Parse(text string, hashKey []byte) (*Set, error) {
	list, err := readList(text)
	if err != nil {
		return nil, err
	}
	p := parser{hashKey: hashKey, named: map[string]int{}}
	set := &Set{}
	var problems []error
	for i, entry := range list {
		rule, err := p.rule(i+1, entry)
		set.Rules, problems = append(set.Rules, rule), append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return set, nil
}

type parser struct {
	hashKey []byte
	named   map[string]int // the line of the rule that has each name
}

// rule reads the rule with the given number, which counts from 1.
func (p *parser) rule(number int, entry *yaml.Node) (rule Rule, err error) {
	actionNames := slices.Sorted(maps.Keys(actions))
	fields, err := fieldsOf(entry, "a rule", append([]string{"name", "signal", "when"}, actionNames...))
	if err != nil {
		return rule, err
	}
	if rule.Name, err = p.name(number, entry, fields["name"]); err != nil {
		return rule, err
	}
	if rule.Signal, err = parseSignal(fields["signal"]); err != nil {
		return rule, err
	}
	if rule.When, err = parseCondition(fields["when"], rule.Signal); err != nil {
		return rule, err
	}
	given := slices.DeleteFunc(slices.Clone(actionNames), func(name string) bool { return fields[name] == nil })
	switch len(given) {
	case 0:
		return rule, errorAt(entry, "the rule does nothing; give it one of %s", strings.Join(actionNames, ", "))
	case 1:
		err = actions[given[0]](p, &rule, fields[given[0]])
		return rule, err
	}
	return rule, errorAt(entry, `the rule has %s; make each a rule of its own, which begins with "- "`, strings.Join(given, " and "))
}

var ruleName = regexp.MustCompile(`^\P{Cc}{1,100}$`)

func (p *parser) name(number int, entry, given *yaml.Node) (string, error) {
	name := fmt.Sprint("rule-", number)
	if given != nil {
		name = given.Value
	}
	if !ruleName.MatchString(name) {
		return "", errorAt(given, "name must be one line of 1 to 100 printable characters, such as health-checks")
	}
	if line, taken := p.named[name]; taken {
		return "", errorAt(entry, "the rule on line %d is called %q too; give each its own name", line, name)
	}
	p.named[name] = entry.Line
	return name, nil
}

func parseSignal(n *yaml.Node) (otlp.Signal, error) {
	if n == nil {
		return otlp.Auto, nil
	}
	signal := otlp.ParseSignal(n.Value)
	if signal == otlp.Auto {
		return signal, errorAt(n, "signal must be one of traces, metrics and logs; leave it out for all three")
	}
	return signal, nil
}

func parseCondition(n *yaml.Node, signal otlp.Signal) (func() Condition, error) {
	if n == nil {
		return nil, nil
	}
	if !isText(n) {
		return nil, errorAt(n, "when must be one condition, such as 'severity_number < 9'; leave it out for all items")
	}
	program, err := condition.Compile(n.Value, signal)
	if err != nil {
		return nil, errorAt(n, "when: %v", err)
	}
	return func() Condition { return program.New() }, nil
}
