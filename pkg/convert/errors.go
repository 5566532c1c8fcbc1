package convert

import (
	"fmt"
	"strings"
)

// A Reason is a short, stable code for why a payload was refused.
type Reason string

// The reasons.
const (
	ReasonMalformed       Reason = "malformed"         // truncated or unreadable
	ReasonNotOTLP         Reason = "not_otlp"          // readable, but something else
	ReasonUnknownSignal   Reason = "unknown_signal"    // fits more than one signal
	ReasonWrongSignal     Reason = "wrong_signal"      // contradicts Options.Signal
	ReasonPayloadTooLarge Reason = "payload_too_large" // past Options.MaxPayloadBytes
	ReasonTooDeep         Reason = "too_deep"          // past Options.MaxDepth
	ReasonOutputTooLarge  Reason = "output_too_large"  // past Options.MaxOutputBytes
	ReasonTooManyItems    Reason = "too_many_items"    // past Options.MaxItems
	ReasonInterrupted     Reason = "interrupted"       // no fault of the payload: see ParseInTurn
	ReasonPanic           Reason = "panic"             // a fault in the converter
)

// An Error says why a payload is invalid. Its text is valid UTF-8 and holds
// none of the payload's values.
type Error struct {
	Reason Reason
	// Signal is the payload's signal, or Auto where that is not known.
	Signal Signal
	// Path is the field at fault, such as "resourceSpans[0].scopeSpans[1]". It may be empty.
	Path  string
	Cause string
}

func (e *Error) Error() string {
	if e.Path == "" {
		return e.Cause
	}
	return e.Path + ": " + e.Cause
}

func errorf(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Cause: fmt.Sprintf(format, args...)}
}

func tooDeep(limit int) *Error {
	return errorf(ReasonTooDeep, "messages are nested more than %d deep, the limit (MAX_DEPTH)", limit)
}

// outgrown says that something made from a payload does not fit its buffer.
func outgrown(what string, limit int) *Error {
	return errorf(ReasonPayloadTooLarge,
		"%s would take more memory than a payload of %d bytes may, the limit (MAX_PAYLOAD_BYTES, which follows the container's memory)", what, limit)
}

func wrongSignal(found, set Signal) *Error {
	e := errorf(ReasonWrongSignal, "the payload seems to hold %s, but SIGNAL is set to %s", found, set)
	e.Signal = found
	return e
}

// A step is one field on the way to a fault. Its index is -1 outside a list.
type step struct {
	name  string
	index int
}

// A path collects steps while a failed reader unwinds, so the innermost is
// first and a reader that succeeds pays nothing for it.
type path []step

func (p path) String() string {
	const keep = 8 // steps shown at each end of a long path
	var b strings.Builder
	for i := len(p) - 1; i >= 0; i-- {
		if i == len(p)-1-keep && i >= keep {
			b.WriteString("..")
			i = keep - 1
		}
		if b.Len() > 0 {
			b.WriteByte('.')
		}
		b.WriteString(p[i].name)
		if p[i].index >= 0 {
			fmt.Fprintf(&b, "[%d]", p[i].index)
		}
	}
	return b.String()
}
