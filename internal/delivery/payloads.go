package delivery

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
