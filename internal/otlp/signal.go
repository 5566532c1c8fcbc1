package otlp

import (
	"slices"
	"strings"
)

// A Signal is a kind of telemetry.
type Signal uint8

// The signals. Auto stands for "not known" or "whichever the payload holds".
const (
	Auto Signal = iota
	Traces
	Metrics
	Logs

	// SignalSlots is the length of an array that is indexed by Signal.
	SignalSlots = int(Logs) + 1
)

// SignalHeader is the message header that names a payload's signal.
const SignalHeader = "otel-signal"

// Signals lists the signals that have records.
var Signals = [...]Signal{Traces, Metrics, Logs}

// SignalNames is indexed by Signal.
var SignalNames = []string{"auto", "traces", "metrics", "logs"}

func (s Signal) String() string { return SignalNames[s] }

// ParseSignal is the inverse of String. It ignores case, and gives Auto for any other name.
func ParseSignal(name string) Signal {
	return Signal(max(slices.Index(SignalNames, strings.ToLower(strings.TrimSpace(name))), 0))
}
