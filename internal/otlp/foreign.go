package otlp

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/wire"
)

// This file names protobuf that is recognisable but is not an OTLP request that
// the sink can read. It runs only on payloads that are refused or blemished anyway.

// Foreign returns the error for a payload that holds something else.
func Foreign(what string) *Error { return Errorf(ReasonNotOTLP, "the payload holds %s", what) }

// Errors about JSON and about protobuf share these words.
const (
	WhatProfiles  = "OTLP profiles; only traces, metrics and logs are read"
	WhatSplit     = "a record that is already split; OTELSINK_INPUT=records reads it"
	WhatRequest   = "an OTLP request, not a record; OTELSINK_INPUT=otlp reads it"
	WhatNoRecord  = "something other than a redpanda.otel.v1 record; rows of the table layout cannot be read back"
	RetiredAdvice = "a form that OTLP has retired; send gauge, sum, histogram, exponentialHistogram or summary"
)

// retiredFields names the numbers that Metric once had for its data.
var retiredFields = map[protowire.Number]string{4: "int_gauge", 6: "int_sum", 8: "int_histogram"}

// retiredField names the well-formed field that b begins with, if it holds a
// metric's data in a retired form.
func retiredField(b []byte) string {
	tag, value, _ := wire.ConsumeField(b)
	if num, typ := protowire.DecodeTag(tag); typ == protowire.BytesType && len(value) > 0 {
		return retiredFields[num]
	}
	return ""
}

// nameForeignProtobuf recognises profiles, remote write and split records, or returns nil.
func nameForeignProtobuf(s *scanner, b []byte) *Error {
	// A profiles request alone has a second field, a dictionary with a table of strings.
	const dictionary, stringTable = 2, 5
	if hasDelimited(firstDelimited(b, dictionary), stringTable) {
		return Foreign(WhatProfiles)
	}
	if isRemoteWrite(b) {
		return Foreign("Prometheus remote write, which no setting reads; have a Collector's prometheusremotewrite receiver turn it into OTLP")
	}
	if !hasDelimited(b, 1) && !hasDelimited(b, 3) {
		return nil
	}
	for _, signal := range Signals {
		record := Shapes[signal].Record
		if r := s.scan(record, b, 0); r.fault == faultNone && r.unknown+r.badText == 0 && !r.irregular {
			const lastEnvelopeField = 4
			for i := 0; i < len(b); {
				tag, _, end := wire.FieldAt(b, i)
				i = end
				if tag>>3 > lastEnvelopeField {
					return Foreign(WhatSplit)
				}
			}
		}
	}
	return nil
}

// isRemoteWrite looks for the label that names a Prometheus series: among the first
// series' labels in version 1, and in the table of symbols in version 2.
func isRemoteWrite(b []byte) bool {
	const series, labels, labelName, symbols = 1, 1, 1, 4
	const metricName = "__name__"
	for label := range eachDelimited(firstDelimited(b, series), labels) {
		if string(firstDelimited(label, labelName)) == metricName {
			return true
		}
	}
	for symbol := range eachDelimited(b, symbols) {
		if string(symbol) == metricName {
			return !hasDelimited(b, series)
		}
	}
	return false
}

func hasDelimited(b []byte, want protowire.Number) bool { return firstDelimited(b, want) != nil }

// firstDelimited returns a length-delimited field of untrusted bytes, or nil.
func firstDelimited(b []byte, want protowire.Number) []byte {
	for value := range eachDelimited(b, want) {
		return value
	}
	return nil
}

// eachDelimited yields a length-delimited field of untrusted bytes, as far as they can be read.
func eachDelimited(b []byte, want protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := b; len(rest) > 0; {
			num, typ, n := protowire.ConsumeField(rest)
			if n < 0 {
				return
			}
			if num == want && typ == protowire.BytesType {
				_, value, _ := wire.ConsumeField(rest)
				if !yield(value) {
					return
				}
			}
			rest = rest[n:]
		}
	}
}
