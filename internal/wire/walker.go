package wire

import "google.golang.org/protobuf/encoding/protowire"

// A Walker reads untrusted bytes. It holds the last field read, and whether any was
// malformed. A field of the wrong wire type is an unknown one, so each type has its
// own number.
type Walker struct {
	Number       protowire.Number // zero unless the field is length-delimited
	VarintNumber protowire.Number // zero unless it is a varint
	Value        []byte
	Varint       uint64
	Broken       bool
}

// Next moves one field from the front of *b into the walker.
func (w *Walker) Next(b *[]byte) bool {
	if len(*b) == 0 {
		return false
	}
	// Nearly every field has a one-byte tag and a one-byte length.
	if s := *b; len(s) > 1 && s[0]&0x87 == byte(protowire.BytesType) && s[0] >= 8 && s[1] < 0x80 && int(s[1])+2 <= len(s) {
		end := 2 + int(s[1])
		w.Number, w.VarintNumber, w.Value, *b = protowire.Number(s[0]>>3), 0, s[2:end], s[end:]
		return true
	}
	number, wire, n := protowire.ConsumeTag(*b)
	w.Number, w.VarintNumber = 0, 0
	if n >= 0 {
		*b = (*b)[n:]
		switch wire {
		case protowire.BytesType:
			w.Number = number
			w.Value, n = protowire.ConsumeBytes(*b)
		case protowire.VarintType:
			w.VarintNumber = number
			w.Varint, n = protowire.ConsumeVarint(*b)
		default:
			n = protowire.ConsumeFieldValue(number, wire, *b)
		}
	}
	if n < 0 {
		w.Broken = true
		return false
	}
	*b = (*b)[n:]
	return true
}

// MapEntry reads the current field as an entry of a map.
func (w *Walker) MapEntry() (key, value []byte) {
	const fieldMapKey, fieldMapValue = 1, 2
	for entry := w.Value; w.Next(&entry); {
		switch w.Number {
		case fieldMapKey:
			key = w.Value
		case fieldMapValue:
			value = w.Value
		}
	}
	return key, value
}
