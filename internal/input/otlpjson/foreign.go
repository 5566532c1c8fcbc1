package otlpjson

import (
	"cmp"
	"regexp"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
)

// This file names payloads that are recognisable but not ours. It runs only on
// payloads that are refused or blemished anyway.

const (
	whatZipkin  = "Zipkin JSON, not OTLP; OTELSINK_INPUT=zipkin reads its version 2"
	plainAdvice = "; OTELSINK_INPUT=logs reads plain JSON as logs"
	whatJaeger  = "Jaeger JSON, not OTLP; a Collector's jaeger receiver can convert it"
)

// foreignKeys gives what a document with no OTLP items is, by a key of its
// outermost object.
var foreignKeys = map[string]string{
	"resourceProfiles": otlp.WhatProfiles, "resource_profiles": otlp.WhatProfiles,
	"scopeProfiles": otlp.WhatProfiles, "scope_profiles": otlp.WhatProfiles,
	"localEndpoint": whatZipkin, "binaryAnnotations": whatZipkin,
	"traceID": whatJaeger, "operationName": whatJaeger, "processes": whatJaeger,
	"startTimeUnixNano": otlp.WhatSplit, "start_time_unix_nano": otlp.WhatSplit,
	"timeUnixNano": otlp.WhatSplit, "time_unix_nano": otlp.WhatSplit,
	"observedTimeUnixNano": otlp.WhatSplit, "observed_time_unix_nano": otlp.WhatSplit,
	"scope": otlp.WhatSplit, "spanId": otlp.WhatSplit, "span_id": otlp.WhatSplit,
	"resourceSchemaUrl": otlp.WhatSplit, "resource_schema_url": otlp.WhatSplit,
	"scopeSchemaUrl": otlp.WhatSplit, "scope_schema_url": otlp.WhatSplit,
	"severityNumber": otlp.WhatSplit, "severity_number": otlp.WhatSplit,
	"gauge": otlp.WhatSplit, "sum": otlp.WhatSplit, "histogram": otlp.WhatSplit,
	"exponentialHistogram": otlp.WhatSplit, "exponential_histogram": otlp.WhatSplit,
}

// nameForeignJSON recognises a document that holds no OTLP items, or returns
// nil. A list is named by its first element. Only keys count, never values.
func nameForeignJSON(doc []byte) *otlp.Error {
	t := jsontext.Reader{Data: doc}
	for t.Peek() == '[' {
		t.Pos++
	}
	var what string
	var traceID, id, resource, recordKey bool
	for more := t.Open('{', '}'); more; more = t.More('}') {
		key, ok := t.Key()
		if !ok {
			break
		}
		name, start := string(key), t.Pos
		isList := t.Peek() == '['
		complete := t.Skip()
		switch name {
		case "traceId":
			traceID, recordKey = true, true
		case "id":
			id = true
		case "resource":
			resource = true
		case "data": // Jaeger's query API: a list of traces
			if isList && jaegerTraces.Match(doc[start:t.Pos]) {
				return otlp.Foreign(whatJaeger)
			}
		default:
			what = cmp.Or(what, foreignKeys[name])
			for _, s := range otlp.Signals {
				fields := otlp.Shapes[s].Record.Desc.Fields()
				recordKey = recordKey || fields.ByJSONName(name) != nil || fields.ByTextName(name) != nil
			}
		}
		if !complete {
			break
		}
	}
	switch {
	case what != "":
		return otlp.Foreign(what)
	case traceID && id:
		return otlp.Foreign(whatZipkin)
	case resource && recordKey:
		return otlp.Foreign(otlp.WhatSplit)
	}
	return nil
}

var jaegerTraces = regexp.MustCompile(`"traceID"\s*:`)
