package otlp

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
	ReasonWrongSignal     Reason = "wrong_signal"      // contradicts Limits.Signal
	ReasonPayloadTooLarge Reason = "payload_too_large" // past Limits.MaxPayloadBytes
	ReasonTooDeep         Reason = "too_deep"          // past Limits.MaxDepth
	ReasonOutputTooLarge  Reason = "output_too_large"  // its records are past the limit together
	ReasonTooManyItems    Reason = "too_many_items"    // past Limits.MaxItems
	ReasonInterrupted     Reason = "interrupted"       // no fault of the payload: the wait for memory ended
	ReasonPanic           Reason = "panic"             // a fault in the sink itself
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

// Errorf returns an Error with no signal or path.
func Errorf(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Cause: fmt.Sprintf(format, args...)}
}

// TooDeep returns the error for nesting past the limit.
func TooDeep(limit int) *Error {
	return Errorf(ReasonTooDeep, "messages are nested more than %d deep, the limit (MAX_DEPTH)", limit)
}

// Outgrown says that something made from a payload does not fit its buffer.
func Outgrown(what string, limit int) *Error {
	return Errorf(ReasonPayloadTooLarge,
		"%s would take more memory than a payload of %d bytes may, the limit (MAX_PAYLOAD_BYTES, which follows the container's memory)", what, limit)
}

// WrongSignal returns the error for a payload of another signal than the one that is set.
func WrongSignal(found, set Signal) *Error {
	e := Errorf(ReasonWrongSignal, "the payload seems to hold %s, but SIGNAL is set to %s", found, set)
	e.Signal = found
	return e
}

// PanicError describes a panic during conversion as an invalid payload.
func PanicError(recovered any) *Error {
	return Errorf(ReasonPanic, "the converter panicked: %.200q", fmt.Sprint(recovered))
}

// A Step is one field on the way to a fault. Its index is -1 outside a list.
type Step struct {
	Name  string
	Index int
}

// A Path collects steps while a failed reader unwinds, so the innermost is
// first and a reader that succeeds pays nothing for it.
type Path []Step

func (p Path) String() string {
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
		b.WriteString(p[i].Name)
		if p[i].Index >= 0 {
			fmt.Fprintf(&b, "[%d]", p[i].Index)
		}
	}
	return b.String()
}
