package table

import (
	"bytes"
	"slices"

	"github.com/otelsink/otelsink/internal/otlp"
)

// severitySpellings gives the names that logging libraries have for OTLP's own.
var severitySpellings = map[string]string{
	"INFORMATION": "INFO", "INFORMATIONAL": "INFO", "NOTICE": "INFO2",
	"WARNING": "WARN", "WARNING2": "WARN2", "WARNING3": "WARN3", "WARNING4": "WARN4",
	"ERR": "ERROR", "SEVERE": "ERROR", "ALERT": "ERROR3",
	"CRIT": "FATAL", "CRITICAL": "FATAL", "EMERG": "FATAL", "EMERGENCY": "FATAL", "PANIC": "FATAL",
}

// deriveSeverity gives a log's severity by name and by number. A log without a
// number takes the one that its text stands for.
func deriveSeverity(from, to *otlp.Message) func(*Protobuf, []byte, []byte) []byte {
	numberField, textField := from.Field("severity_number"), from.Field("severity_text")
	nameColumn, numberColumn := to.Field("severity"), to.Field("severity_number")
	names := shortNames(numberField.Desc.Enum())
	numbers := map[string]uint64{}
	for number, name := range names {
		numbers[name] = uint64(number)
	}
	for spelling, name := range severitySpellings {
		numbers[spelling] = uint64(slices.Index(names, name))
	}
	return func(w *Protobuf, dst, b []byte) []byte {
		number, _ := w.sourceNumber(b, numberField)
		if otlp.IsZero(numberField.Kind, number) {
			number = lookUpSeverity(numbers, w.slots[textField.Index].Of(b))
		}
		return w.number(appendName(dst, nameColumn, names, number), numberField, numberColumn, number)
	}
}

// lookUpSeverity ignores case and padding, and gives 0 for a text that is not known.
func lookUpSeverity(numbers map[string]uint64, text []byte) uint64 {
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
	return numbers[string(upper[:len(text)])]
}
