package table

import "github.com/otelsink/otelsink/internal/otlp"

// deriveSeverity gives a log's severity by name and by number. A log without a
// number takes the one that its text stands for.
func deriveSeverity(from, to *otlp.Message) func(*Protobuf, []byte, []byte) []byte {
	numberField, textField := from.Field("severity_number"), from.Field("severity_text")
	nameColumn, numberColumn := to.Field("severity"), to.Field("severity_number")
	return func(w *Protobuf, dst, b []byte) []byte {
		number, _ := w.sourceNumber(b, numberField)
		if otlp.IsZero(numberField.Kind, number) {
			number = otlp.SeverityOfText(w.slots[textField.Index].Of(b))
		}
		return w.number(appendName(dst, nameColumn, otlp.SeverityNames, number), numberField, numberColumn, number)
	}
}
