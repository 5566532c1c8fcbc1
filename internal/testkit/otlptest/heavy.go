package otlptest

import (
	"bytes"
	"fmt"
	"strings"
)

// A Shape is a payload that is made to be costly in one way.
type Shape struct {
	Name    string
	Payload []byte
}

// A log's severity, which tells it from the other signals.
var severity = []byte{2 << 3, 9}

func oneItem(fields ...[]byte) []byte { return Wrap(1, Wrap(2, Wrap(2, fields...))) }

// filled repeats unit to just under size bytes.
func filled(unit string, size int) []byte {
	const envelope = 256
	return bytes.Repeat([]byte(unit), (size-envelope)/len(unit))
}

func jsonPoint(kind string, point []byte) []byte {
	return fmt.Appendf(nil, `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{%q:{"dataPoints":[%s]}}]}]}]}`, kind, point)
}

// Swelling returns payloads of nearly the given size that each make one buffer
// much larger than that, at least on their way to rows.
func Swelling(size int) []Shape {
	inArray := func(value []byte) []byte { return Wrap(5, Wrap(1, value)) }
	controls := Wrap(1, filled("\x01", size))
	return []Shape{
		{"JSON counts", jsonPoint("histogram", fmt.Appendf(nil, `{"bucketCounts":[%s0]}`, filled("0,", size)))},
		{"JSON legacy keys", fmt.Appendf(nil, `{"resourceLogs":[{"scopeLogs":[{%s"logs":[{}]}]}]}`, filled(`"logs":[],`, size))},
		{"JSON legacy envelopes", fmt.Appendf(nil, `{%s"batches":[]}`, filled(`"batches":[],`, size))},
		{"invalid text", oneItem(severity, Wrap(5, Wrap(1, filled("x\xff", size))))},
		{"repeated resource", Wrap(1, filled("\x0a\x02\x10\x01", size), Wrap(2, Wrap(2, severity)))},
		{"empty attributes", oneItem(severity, filled("\x32\x00", size))},
		{"empty resource attributes", Wrap(1, Wrap(1, filled("\x0a\x00", size)), Wrap(2, Wrap(2, severity)))},
		{"nested control characters", oneItem(severity, Wrap(5, inArray(controls)))},
		{"service name of control characters", Wrap(1, Wrap(1, Wrap(1, Wrap(1, []byte("service.name")), Wrap(2, inArray(controls)))), Wrap(2, Wrap(2, severity)))},
		{"special bounds", oneItem(Wrap(1, []byte("h")), Wrap(9, Wrap(1, Wrap(7, filled("\xff\xff\xff\xff\xff\xff\xff\xff", size)))))},
	}
}

// Laborious returns payloads of nearly the given size that each make as much
// work of one kind as they can.
func Laborious(size int) []Shape {
	var distinct []byte
	for i := uint32(0); len(distinct) < min(size/2, 400<<10); i++ {
		distinct = append(distinct, Wrap(6, Wrap(1, fmt.Appendf(nil, "%04x", i*40503%65536)))...)
	}
	time := "\x19" + strings.Repeat("\x17", 8)
	gauge := func(points []byte) []byte {
		return oneItem(Wrap(1, []byte("g")), Wrap(5, points, Wrap(1, []byte(time))))
	}
	return []Shape{
		{"empty points", gauge(filled("\x0a\x00", size))},
		{"nearly a million points", gauge(filled("\x0a\x00", min(size, 1_999_000)))},
		{"empty logs", Wrap(1, Wrap(2, Wrap(2, severity), filled("\x12\x00", size)))},
		{"resources", filled(string(oneItem(severity)), min(size, 7_999_000))},
		{"attributes to sort", filled(string(oneItem(severity, distinct)), size)},
		{"control characters", oneItem(severity, Wrap(5, Wrap(1, filled("\x01", size))))},
		{"escapes", fmt.Appendf(nil, `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"\n%s"}}]}]}]}`, filled("x", size))},
		{"escapes and invalid text", fmt.Appendf(nil, `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"\n\udc00%s"}}]}]}]}`, filled("x", size))},
		{"brackets", append([]byte(`{"x":`), filled("[", size)...)},
		{"repeated data key", fmt.Appendf(nil, `{%s"x":1}`, filled(`"data":[],`, size))},
		{"tiny frames", filled(string(LengthPrefixed(Gzip(nil))), size)},
		{"large items under a wide resource", WideResource(size/8, 400)},
	}
}
