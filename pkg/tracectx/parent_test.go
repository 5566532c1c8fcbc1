package tracectx

import (
	"strings"
	"testing"
)

// numaflowSpan is sys_metadata that holds the given traceparent.
type numaflowSpan []byte

func (s numaflowSpan) Value(_, key string) []byte {
	if key == Traceparent {
		return s
	}
	return nil
}

// ids returns a trace ID and a span ID that both repeat one digit.
func ids(digit string) string { return strings.Repeat(digit, 32) + "-" + strings.Repeat(digit, 16) }

func TestIgnoredHeadersGiveNoParentOrLink(t *testing.T) {
	headers := map[string]string{"traceparent": "00-" + ids("1") + "-01", "b3": ids("2") + "-1"}
	for ignored, want := range map[Formats]byte{0: 0x11, B3: 0x11, W3C: 0x22, W3C | B3: 0} {
		parent, _ := New(Config{IgnoredHeaders: ignored}).Begin(Message{Headers: headers})
		if parent.TraceID()[0] != want {
			t.Errorf("ignoring %b: the parent's trace is %s, want %x", ignored, parent.TraceID(), want)
		}
		parent, link := findParent(numaflowSpan("00-"+ids("3")+"-01"), headers, ignored)
		if parent.TraceID()[0] != 0x33 || link.TraceID()[0] != want {
			t.Errorf("ignoring %b under Numaflow's span: parent %s, link %s", ignored, parent.TraceID(), link.TraceID())
		}
	}
}

func TestAnOrdinaryMessageAllocatesNothing(t *testing.T) {
	tracer := New(Config{})
	m := Message{Metadata: numaflowSpan("00-" + ids("3") + "-00"), Headers: map[string]string{"tenant": "a"}}
	if n := testing.AllocsPerRun(100, func() { tracer.Begin(m) }); n != 0 {
		t.Errorf("%v allocations, want none", n)
	}
}
