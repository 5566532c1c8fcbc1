package delivery

// describedRules are rules that can say what they are called and what they read.
type describedRules interface {
	Names() []string
	Headers() []string
}

// RuleNames returns the names of the rules, in the order of their counts.
func (c Config) RuleNames() []string {
	if rules, ok := c.Input.Rules.(describedRules); ok {
		return rules.Names()
	}
	return nil
}

// ruleHeaders names the message headers that the rules' conditions read.
func (c Config) ruleHeaders() []string {
	if rules, ok := c.Input.Rules.(describedRules); ok {
		return rules.Headers()
	}
	return nil
}
