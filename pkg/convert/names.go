package convert

import (
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
)

// A Signal is a kind of telemetry.
type Signal uint8

// The signals. Auto stands for "not known" or "whichever the payload holds".
const (
	Auto Signal = iota
	Traces
	Metrics
	Logs
)

// Signals lists the signals that have records.
var Signals = [...]Signal{Traces, Metrics, Logs}

func (s Signal) String() string { return otlp.Signal(s).String() }

// A Format is an encoding of records.
type Format uint8

// The formats. The caller writes the registry's prefix before the body of a registry
// format, which for JSON and protobuf is the same as that of the plain one.
const (
	FormatJSON Format = iota
	FormatProtobuf
	FormatSchemaRegistryJSON
	FormatSchemaRegistryProtobuf
	// FormatSchemaRegistryAvro needs LayoutTable. Its schemas are the .avsc files
	// beside the rows' .proto files.
	FormatSchemaRegistryAvro
)

func (f Format) String() string { return output.Formats[f].Name }

// JSON reports whether a record's body is JSON.
func (f Format) JSON() bool { return output.Formats[f].Encoding == output.JSON }

// Framed reports whether a record begins with the registry's prefix.
func (f Format) Framed() bool { return output.Formats[f].Framed }

// A Layout is a shape of records.
type Layout uint8

// The layouts.
const (
	// LayoutOTLP keeps OTLP's nesting, in the package redpanda.otel.v1.
	LayoutOTLP Layout = iota
	// LayoutTable has a flat row for each span, log and metric data point, in
	// the package otelsink.table.v1.
	LayoutTable
)

func (l Layout) String() string { return output.Layouts[l].Name }

// A Reason is a short, stable code for why a payload was refused.
type Reason string

// The reasons.
const (
	ReasonMalformed       = Reason(otlp.ReasonMalformed)       // truncated or unreadable
	ReasonNotOTLP         = Reason(otlp.ReasonNotOTLP)         // readable, but something else
	ReasonUnknownSignal   = Reason(otlp.ReasonUnknownSignal)   // fits more than one signal
	ReasonWrongSignal     = Reason(otlp.ReasonWrongSignal)     // contradicts Options.Signal
	ReasonPayloadTooLarge = Reason(otlp.ReasonPayloadTooLarge) // past MaxPayloadBytes or MaxScratchBytes
	ReasonTooManyItems    = Reason(otlp.ReasonTooManyItems)    // past MaxItems
	ReasonTooDeep         = Reason(otlp.ReasonTooDeep)         // past MaxDepth
	ReasonOutputTooLarge  = Reason(otlp.ReasonOutputTooLarge)  // past MaxOutputBytes
	ReasonPanic           = Reason(otlp.ReasonPanic)           // a fault in the converter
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

func (e *Error) Error() string { return (&otlp.Error{Path: e.Path, Cause: e.Cause}).Error() }
