package convert

import (
	"cmp"
	"regexp"

	"google.golang.org/protobuf/encoding/protowire"
)

// This file names payloads that are recognisable but not ours. It runs only on
// payloads that are refused or blemished anyway.

func foreign(what string) *Error { return errorf(ReasonNotOTLP, "the payload holds %s", what) }

const (
	whatProfiles = "OTLP profiles; only traces, metrics and logs are read"
	whatSplit    = "a record that is already split; send the OTLP request that it came from"
	whatZipkin   = "Zipkin JSON, not OTLP; a Collector's zipkin receiver can convert it"
	whatJaeger   = "Jaeger JSON, not OTLP; a Collector's jaeger receiver can convert it"
)

// foreignKeys gives what a document with no OTLP items is, by a key of its
// outermost object.
var foreignKeys = map[string]string{
	"resourceProfiles": whatProfiles, "resource_profiles": whatProfiles,
	"scopeProfiles": whatProfiles, "scope_profiles": whatProfiles,
	"localEndpoint": whatZipkin, "binaryAnnotations": whatZipkin,
	"traceID": whatJaeger, "operationName": whatJaeger, "processes": whatJaeger,
	"startTimeUnixNano": whatSplit, "start_time_unix_nano": whatSplit,
	"timeUnixNano": whatSplit, "time_unix_nano": whatSplit,
	"observedTimeUnixNano": whatSplit, "observed_time_unix_nano": whatSplit,
	"scope": whatSplit, "spanId": whatSplit, "span_id": whatSplit,
	"resourceSchemaUrl": whatSplit, "resource_schema_url": whatSplit,
	"scopeSchemaUrl": whatSplit, "scope_schema_url": whatSplit,
	"severityNumber": whatSplit, "severity_number": whatSplit,
	"gauge": whatSplit, "sum": whatSplit, "histogram": whatSplit,
	"exponentialHistogram": whatSplit, "exponential_histogram": whatSplit,
}

// nameForeignJSON recognises a document that holds no OTLP items, or returns
// nil. A list is named by its first element. Only keys count, never values.
func nameForeignJSON(doc []byte) *Error {
	t := jsonText{data: doc}
	for t.peek() == '[' {
		t.pos++
	}
	var what string
	var traceID, id, resource, recordKey bool
	for more := t.open('{', '}'); more; more = t.more('}') {
		key, ok := t.key()
		if !ok {
			break
		}
		name, start := string(key), t.pos
		isList := t.peek() == '['
		complete := t.skip()
		switch name {
		case "traceId":
			traceID, recordKey = true, true
		case "id":
			id = true
		case "resource":
			resource = true
		case "data": // Jaeger's query API: a list of traces
			if isList && jaegerTraces.Match(doc[start:t.pos]) {
				return foreign(whatJaeger)
			}
		default:
			what = cmp.Or(what, foreignKeys[name])
			for _, s := range Signals {
				recordKey = recordKey || shapes[s].record.byKey[name].field != nil
			}
		}
		if !complete {
			break
		}
	}
	switch {
	case what != "":
		return foreign(what)
	case traceID && id:
		return foreign(whatZipkin)
	case resource && recordKey:
		return foreign(whatSplit)
	}
	return nil
}

var jaegerTraces = regexp.MustCompile(`"traceID"\s*:`)

// nameForeignProtobuf recognises profiles and split records, or returns nil.
func nameForeignProtobuf(s *scanner, b []byte) *Error {
	// A profiles request alone has a second field, a dictionary with a table of strings.
	const dictionary, stringTable = 2, 5
	if hasDelimited(firstDelimited(b, dictionary), stringTable) {
		return foreign(whatProfiles)
	}
	if !hasDelimited(b, 1) && !hasDelimited(b, 3) {
		return nil
	}
	for _, signal := range Signals {
		record := shapes[signal].record
		if r := s.scan(record, b, 0); r.fault == faultNone && r.unknown+r.badText == 0 && !r.irregular {
			const lastEnvelopeField = 4
			for i := 0; i < len(b); {
				tag, _, end := fieldAt(b, i)
				if i = end; tag>>3 > lastEnvelopeField {
					return foreign(whatSplit)
				}
			}
		}
	}
	return nil
}

func hasDelimited(b []byte, want protowire.Number) bool { return firstDelimited(b, want) != nil }

// firstDelimited returns a length-delimited field of untrusted bytes, or nil.
func firstDelimited(b []byte, want protowire.Number) []byte {
	for len(b) > 0 {
		num, wire, n := protowire.ConsumeField(b)
		if n < 0 {
			break
		}
		if num == want && wire == protowire.BytesType {
			_, value, _ := consumeField(b)
			return value
		}
		b = b[n:]
	}
	return nil
}
