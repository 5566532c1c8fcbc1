package otlp

import (
	"bytes"
	"slices"

	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
)

// SeverityNames is indexed by severity number.
var SeverityNames = ShortNames(logspb.SeverityNumber(0).Descriptor())

// severitySpellings gives the names that logging libraries have for OTLP's own.
var severitySpellings = map[string]string{
	"INFORMATION": "INFO", "INFORMATIONAL": "INFO", "NOTICE": "INFO2",
	"WARNING": "WARN", "WARNING2": "WARN2", "WARNING3": "WARN3", "WARNING4": "WARN4",
	"ERR": "ERROR", "SEVERE": "ERROR", "ALERT": "ERROR3",
	"CRIT": "FATAL", "CRITICAL": "FATAL", "EMERG": "FATAL", "EMERGENCY": "FATAL", "PANIC": "FATAL",
}

var severityNumbers = func() map[string]uint64 {
	numbers := map[string]uint64{}
	for number, name := range SeverityNames {
		numbers[name] = uint64(number)
	}
	for spelling, name := range severitySpellings {
		numbers[spelling] = uint64(slices.Index(SeverityNames, name))
	}
	return numbers
}()

// SeverityOfText returns the number that a log without one takes from its text. It
// ignores case and padding, and gives 0 for a text that is not known.
func SeverityOfText(text []byte) uint64 {
	var upper [16]byte // longer than any name
	text = bytes.TrimSpace(text)
	if len(text) > len(upper) {
		return 0
	}
	for i, c := range text {
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		upper[i] = c
	}
	return severityNumbers[string(upper[:len(text)])]
}
