package delivery

import (
	"errors"
	"regexp"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/otlp"
)

// This file keeps what is set aside from being a way round the rules.

// Payloads says what becomes of bytes that are set aside without having passed the rules.
type Payloads string

// The choices of Payloads.
const (
	// PayloadsUnset keeps them, and is refused together with rules that redact.
	PayloadsUnset Payloads = ""
	// PayloadsKeep keeps them as they came.
	PayloadsKeep Payloads = "keep"
	// PayloadsOmit drops them. Their dead letter holds only the cause.
	PayloadsOmit Payloads = "omit"
)

var errPayloadsUnset = errors.New("the rules cannot redact what cannot be read (fix: set OTELSINK_DEAD_LETTER_PAYLOADS to keep or omit)")

// Policy returns the OnInvalid that is in force. A fallback sink gets a message
// as it came, so it gets none where payloads are omitted.
func (c Config) Policy() OnInvalid {
	if c.OnInvalid == Fallback && c.Payloads == PayloadsOmit {
		return DeadLetter
	}
	return c.OnInvalid
}

func (c Config) redacts() bool { return c.Input.Rules != nil && c.Input.Rules.Redacts() }

// quotation matches what an error may repeat of a payload: a key or a panic's text,
// in Go's quotes.
var quotation = regexp.MustCompile(`"(?:\\.|[^"\\])*"`)

// causeOf returns the text of an error about bytes that have not passed the rules,
// for letters and logs. If such bytes are private, so is all that it quotes.
func (c Config) causeOf(invalid *otlp.Error) string {
	if !c.redacts() && c.Payloads != PayloadsOmit {
		return invalid.Error()
	}
	return quotation.ReplaceAllString(invalid.Error(), "(withheld)")
}

func (p *pass) omits(r rejected) bool { return r.raw && p.writer.cfg.Payloads == PayloadsOmit }

// rulesOf says where the value of a letter stands with the rules.
func (p *pass) rulesOf(r rejected) deadletter.Rules {
	switch {
	case p.writer.cfg.Input.Rules == nil && !p.message.Ruled:
		return ""
	case r.raw:
		return deadletter.RulesOwed
	}
	return deadletter.RulesApplied
}
