package check

import (
	"fmt"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules"
)

// describeRules gives a line for each rule, which was checked when it was read,
// and one for what the rules cannot reach.
func describeRules(cfg delivery.Config) (results []Result) {
	set, ok := cfg.Input.Rules.(*rules.Set)
	if !ok {
		return nil
	}
	for _, rule := range set.Rules {
		results = append(results, Result{OK, "rule " + rule.Name, describeRule(rule)})
	}
	switch {
	case !set.Redacts() || cfg.OnInvalid == delivery.Drop:
	case cfg.Payloads == delivery.PayloadsOmit:
		results = append(results, Result{OK, "unreadable input", "is dropped, and its dead letter holds only the cause"})
	default:
		results = append(results, Result{Warning, "unreadable input", "is set aside without redaction, as DEAD_LETTER_PAYLOADS is keep"})
	}
	return results
}

func describeRule(rule rules.Rule) string {
	action, items := "changes", "every signal"
	if rule.Drops != nil {
		action = "drops or samples"
	} else if rule.Redacts {
		action = "redacts"
	}
	if rule.Signal != otlp.Auto {
		items = rule.Signal.String()
	}
	if rule.When != nil {
		items += ", where its condition holds"
	}
	return fmt.Sprintf("%s %s", action, items)
}
