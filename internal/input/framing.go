package input

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
)

// Framings is a set of ways to put several documents in one payload.
type Framings uint8

const (
	// LengthPrefixed documents each follow a 4-byte big-endian length. It suits a
	// format that never begins with a byte below 8, as protobuf and JSON do not.
	LengthPrefixed Framings = 1 << iota
	// VarintDelimited documents are OTLP protobuf requests that each follow a varint length.
	VarintDelimited
	// Firehose documents are in base64, in the JSON that Amazon Data Firehose posts.
	Firehose
)

// The tags of a request's resources and of a resource's scopes, in every signal.
const resourcesTag, scopesTag = 0x0a, 0x12

// of returns the one framing in the set that data has, or zero.
func (f Framings) of(data []byte) Framings {
	if len(data) == 0 {
		return 0
	}
	prefixed := f&LengthPrefixed != 0 && data[0] < 8
	switch {
	case prefixed && hasWholeFrame(data):
		return LengthPrefixed
	case f&VarintDelimited != 0 && isDelimited(data):
		return VarintDelimited
	case prefixed:
		return LengthPrefixed
	case f&Firehose != 0 && isFirehose(data):
		return Firehose
	}
	return 0
}

func hasWholeFrame(b []byte) bool {
	return len(b) >= 4 && int64(binary.BigEndian.Uint32(b)) <= int64(len(b)-4)
}

// readLengthPrefixed reads messages that each follow a 4-byte big-endian length.
func (r *Reader) readLengthPrefixed(data []byte, layer int) *otlp.Error {
	if len(bytes.TrimLeft(data, "\x00")) == 0 {
		return otlp.Errorf(otlp.ReasonMalformed, "the payload holds only NUL bytes")
	}
	for n, at := 1, 0; at < len(data); n++ {
		rest := data[at:]
		if !hasWholeFrame(rest) {
			return otlp.Errorf(otlp.ReasonMalformed,
				"the payload is neither OTLP nor whole messages after 4-byte lengths: message %d, at byte %d, is cut short", n, at)
		}
		frame := rest[4 : 4+binary.BigEndian.Uint32(rest)]
		if e := r.unwrap(frame, layer+1, false); e != nil {
			e.Cause += fmt.Sprintf(", in length-prefixed message %d", n)
			return e
		}
		at += 4 + len(frame)
	}
	return nil
}

// isDelimited reports whether all of data is requests after varint lengths. Any byte
// can be a length, so data must be neither a request itself nor JSON, which never
// holds the tag of scopes.
func isDelimited(data []byte) bool {
	for rest := data; len(rest) > 0; {
		frame, n := protowire.ConsumeBytes(rest)
		if n < 0 || len(frame) > 0 && !isRequest(frame) {
			return false
		}
		rest = rest[n:]
	}
	return !isRequest(data) && bytes.IndexByte(data, scopesTag) >= 0
}

func isRequest(b []byte) bool { return b[0] == resourcesTag && isProtobuf(b) }

// readDelimited reads data that isDelimited has accepted.
func (r *Reader) readDelimited(data []byte, layer int) *otlp.Error {
	for n := 1; len(data) > 0; n++ {
		frame, length := protowire.ConsumeBytes(data)
		if e := r.unwrap(frame, layer+1, false); e != nil {
			e.Cause += fmt.Sprintf(", in varint-delimited message %d", n)
			return e
		}
		data = data[length:]
	}
	return nil
}

// isFirehose reports whether data is one whole envelope and nothing else, so that
// reading only its records loses nothing. Any other JSON is left at its first key.
func isFirehose(data []byte) bool {
	return eachFirehoseRecord(data, func([]byte) bool { return true })
}

// eachFirehoseRecord yields the JSON string of each record's data, and reports
// whether it reached the end of an envelope.
func eachFirehoseRecord(data []byte, yield func(text []byte) bool) bool {
	t := jsontext.Reader{Data: data}
	if c, _ := t.NextDocument(); c != '{' {
		return false
	}
	hasRecords := false
	for more := t.Open('{', '}'); more; more = t.More('}') {
		key, _ := t.Key()
		switch string(key) {
		case "requestId", "timestamp":
			if c := t.Peek(); c == '{' || c == '[' || !t.Skip() {
				return false
			}
		case "records":
			hasRecords = true
			if !eachData(&t, yield) {
				return false
			}
		default:
			return false
		}
	}
	if t.Err != nil {
		return false
	}
	_, more := t.NextDocument()
	return hasRecords && !more
}

// eachData reads a list of objects that hold only "data".
func eachData(t *jsontext.Reader, yield func(text []byte) bool) bool {
	if t.Peek() != '[' {
		return false
	}
	for more := t.Open('[', ']'); more; more = t.More(']') {
		if t.Peek() != '{' || !t.Open('{', '}') {
			return false
		}
		key, _ := t.Key()
		if string(key) != "data" || t.Peek() != '"' {
			return false
		}
		start := t.Pos
		if !t.Skip() || !yield(t.Data[start:t.Pos]) || t.More('}') {
			return false
		}
	}
	return t.Err == nil
}

// readFirehose reads data that isFirehose has accepted.
func (r *Reader) readFirehose(data []byte, layer int) (e *otlp.Error) {
	n := 0
	eachFirehoseRecord(data, func(text []byte) bool {
		n++
		e = r.readFirehoseRecord(text, layer)
		return e == nil
	})
	if e != nil {
		e.Cause += fmt.Sprintf(", in Firehose record %d", n)
	}
	return e
}

func (r *Reader) readFirehoseRecord(text []byte, layer int) *otlp.Error {
	if len(text)/4*3 > r.roomIn(layer) {
		return r.tooLarge()
	}
	var record []byte
	if json.Unmarshal(text, &record) != nil {
		return otlp.Errorf(otlp.ReasonMalformed, "the data is not base64")
	}
	r.inflated[layer] += len(record)
	return r.unwrap(record, layer+1, false)
}
