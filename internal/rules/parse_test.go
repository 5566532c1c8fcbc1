package rules_test

import (
	"os"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/rules"
)

func TestTheManualsExampleParses(t *testing.T) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("../../docs/rules.md"))), "```yaml\n")
	example, _, _ := strings.Cut(rest, "```")
	for _, list := range []string{example, "---\n" + example + "---\n", strings.ReplaceAll(example, "\n", "\r\n"), strings.Replace(example, "- hash", "---\n- hash", 1)} {
		set := must(rules.Parse(list, []byte(testKey)))
		if len(set.Rules) != 7 || set.Rules[0].Name != "health-checks" || set.Rules[6].Name != "rule-7" || !set.Redacts() {
			t.Errorf("got %+v from\n%s", set.Rules, list)
		}
	}
}

func TestAWrongRuleGivesItsLineAndTheFix(t *testing.T) {
	const before = "# rules\n- name: first\n  drop: true\n"
	for _, c := range [][3]string{
		{"- dorp:\n  - a", "line 4:", "drop, hash"},
		{"- name: a", "line 4:", "give it one of"},
		{"- drop", "line 4:", "key: value"},
		{"-", "line 4:", "key: value"},
		{"- drop: false", "line 4:", "must be true"},
		{"- {name: first, drop: true}", "line 4:", "line 2"},
		{"- {name: '', drop: true}", "line 4:", "1 to 100"},
		{"- {drop: true, mask: [a]}", "line 4:", "rule of its own"},
		{"- mask: [a]\n  mask: [b]", "line 5:", "twice"},
		{"- {signal: spans, drop: true}", "line 4:", "traces, metrics and logs"},
		{"- drop: true\n  when:", "line 5:", "leave it out"},
		{"- drop: true\n  when: ! true", "line 5:", "single quotes"},
		{"- drop: true\n  when: !(true) || false", "line 5:", "single quotes"},
		{"- drop: true\n  when: \"a\" == name\n- drop: true", "line 5:", "single quotes"},
		{"- drop: true\n  when: nonsense == 1", "line 5:", "nonsense"},
		{"- drop: true\n\twhen: true", "line 5:", "spaces"},
		{"- sample: 10", "line 4:", "0.1 for 10%"},
		{"- sample: 10%", "line 4:", "0.1 for 10%"},
		{"- sample: .nan", "line 4:", "0.1 for 10%"},
		{"- sample:", "line 4:", "0.1 for 10%"},
		{"- {signal: metrics, sample: 0.5}", "line 4:", "use drop"},
		{"- remove: a, b", "line 4:", "list of patterns"},
		{"- remove: []", "line 4:", "list of patterns"},
		{"- remove: [*token]\n- drop: true", "line 4:", "single quotes"},
		{"- mask: [\"\\w+\"]", "line 4:", "single quotes"},
		{"- mask:\n  - a\n  - '('", "line 6:", "pattern 2"},
		{"- hash: [a]", "line 4:", "OTELSINK_HASH_KEY"},
		{"- set: {env: prod}", "line 4:", "resource, scope, attributes"},
		{"- set: {resource: {version: 1.10}}", "line 4:", "quotes"},
		{"- set: {resource: {env:prod}}", "line 4:", "key: value"},
		{"- set: &a {resource: *a}", "line 4:", "itself"},
		{"---\nrules: []", "line 5:", "must be a list"},
	} {
		_, err := rules.Parse(before+c[0], nil)
		if err == nil || !strings.HasPrefix(err.Error(), c[1]) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v, want %s and %s", c[0], err, c[1], c[2])
		}
	}
}

func TestAliasesAndDates(t *testing.T) {
	set := must(rules.Parse("- &a {signal: Logs, remove: &keys [a]}\n- {<<: *a, name: b}\n- mask: *keys\n- mask: [email]\n- set: {scope: {day: 2026-01-02}}", nil))
	if len(set.Rules) != 5 || set.Rules[1].Signal.String() != "logs" || !set.Rules[1].Redacts {
		t.Errorf("got %+v", set.Rules)
	}
}
