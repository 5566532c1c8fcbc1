package config

import (
	"strings"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/rules"
)

var rulesGroup = group{"Rules", []setting{
	{name: "rules", placeholder: "YAML", help: "A YAML list of rules that drop, sample and redact items before they are written."},
	{name: "rules-file", placeholder: "FILE", help: "File that holds that list. It is read once, at the start."},
	{name: "hash-key", placeholder: "SECRET", help: "Key of the HMAC that hash rules use, which require it."},
	{name: "hash-key-file", placeholder: "FILE", help: "File that holds that key. It is read once, at the start."},
	{name: "dead-letter-payloads", placeholder: "CHOICE", choices: []string{string(delivery.PayloadsKeep), string(delivery.PayloadsOmit)},
		help: "Whether bytes that could not pass the rules go into dead letters and to the fallback sink. Required if a rule redacts.",
		read: func(v value, c *Config) { c.Payloads = delivery.Payloads(v.text) }},
}, checkRules}

func checkRules(c *checker, cfg *Config) {
	earlier := len(c.problems)
	text, key := c.textOrFile("rules"), c.textOrFile("hash-key")
	if text == "" || len(c.problems) > earlier {
		return
	}
	set, err := rules.Parse(text, []byte(key))
	if err != nil {
		flag := "rules"
		if c.text(flag) == "" {
			flag = "rules-file"
		}
		for problem := range strings.SplitSeq(err.Error(), "\n") {
			c.fail(flag, "%s", problem)
		}
		return
	}
	if len(set.Rules) > 0 {
		cfg.Input.Rules = set
	}
	if set.Redacts() && c.text("dead-letter-payloads") == "" {
		c.fail("dead-letter-payloads", "required by a rule that redacts, since a payload that cannot be read cannot be redacted; "+
			"use keep to set it aside as it came, or omit to drop its bytes")
	}
}

// textOrFile reads an optional setting that has a twin ending in -file.
func (c *checker) textOrFile(flag string) string {
	if c.text(flag) == "" && c.text(flag+"-file") == "" {
		return ""
	}
	text, _ := c.secret(flag, "").Read() // A failure has been reported.
	return text
}
