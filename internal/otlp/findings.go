package otlp

import (
	"fmt"
	"slices"
)

// The limits on what one payload's reading may report.
const (
	// MaxBadItems is the most items that are set aside one by one. A payload with
	// more is refused whole.
	MaxBadItems = 1000
	// mostUnknownNames is how many unknown fields are described. All are counted.
	mostUnknownNames = 16
	// firstBadIndex numbers bad items apart from the others, so that mending the
	// reader does not move the good ones.
	firstBadIndex = 1 << 31
)

// Findings is what reading a payload met, apart from its good items.
type Findings struct {
	// Repairs counts the values that were not as OTLP prescribes and were read all the same.
	Repairs int
	// HasOddIDs says that an ID of the wrong length could not be repaired.
	HasOddIDs bool
	// Unknown counts the fields that were left out.
	Unknown int
	// UnknownFields describes the first few different ones.
	UnknownFields []UnknownField
	// BadItems lists the items that could not be read, in order.
	BadItems []BadItem
	badBytes int
	// Rules has a count for each rule, or is nil if none has run.
	Rules []RuleCount
	// Renumbered says that items were found by a rule that format version 1 of the
	// replay markers did not have, so positions from such a marker do not apply.
	Renumbered bool
}

// An UnknownField is one that OTLP does not have.
type UnknownField struct {
	// Parent names the message that holds it, in OTLP's own words, such as
	// "resourceLogs.scopeLogs.logRecords". It is safe to log.
	Parent string
	// Name is the key or the field's number. It is the sender's, and may be private.
	Name string
}

// A BadItem is a span, metric or log that cannot be read, whose siblings can.
type BadItem struct {
	// Value is a payload of its own in the same input format, without compression: the
	// item as it came, with its resource and scope.
	Value []byte
	// Err has the item's signal.
	Err    *Error
	Extent Extent
}

// NoteUnknown counts a field that is left out. parent is called only if the field
// is to be described.
func (p *Payload) NoteUnknown(name []byte, parent func() string) {
	const longestName = 100
	p.Unknown++
	if len(p.UnknownFields) == mostUnknownNames || p.Unknown > 64*mostUnknownNames {
		return
	}
	field := UnknownField{parent(), string(name[:min(len(name), longestName)])}
	if !slices.Contains(p.UnknownFields, field) {
		p.UnknownFields = append(p.UnknownFields, field)
	}
}

// SetAside notes a bad item, and keeps value. The error is for the whole payload,
// if that has too many.
func (p *Payload) SetAside(value []byte, why *Error) *Error {
	index := uint64(firstBadIndex + len(p.BadItems))
	p.BadItems = append(p.BadItems, BadItem{value, why, Extent{index << pointBits, (index + 1) << pointBits}})
	p.badBytes += len(value)
	if len(p.BadItems) <= MaxBadItems && p.badBytes <= p.MaxScratchBytes {
		return nil
	}
	whole := *p.BadItems[0].Err
	whole.Cause += fmt.Sprintf("; with %d more such items, the payload is set aside whole", len(p.BadItems)-1)
	return &whole
}
