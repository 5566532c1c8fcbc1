package cut

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/otelsink/otelsink/internal/input/logs"
	"github.com/otelsink/otelsink/internal/input/otlpjson"
	"github.com/otelsink/otelsink/internal/otlp"
)

func (c *cutter) otlp(body []byte, signal otlp.Signal) error {
	if isJSON(body) {
		return c.pack(documents(body), "\n", func(document []byte) error { return c.value(otlpjson.Level{}, document) })
	}
	// Every signal has the same envelope, and only a metric is cut further.
	return c.message(otlp.Shapes[cmp.Or(signal, otlp.Traces)].Request, 0, body)
}

func (c *cutter) zipkin(body []byte) error {
	if json.Valid(body) {
		return c.list(bytes.TrimSpace(body), indivisible)
	}
	if !isProtobuf(body) {
		return ErrUnreadable
	}
	spans := func(yield func([]byte) bool) {
		for _, field := range fields(body) {
			if !yield(field) {
				return
			}
		}
	}
	return c.pack(spans, "", indivisible)
}

func (c *cutter) logs(body []byte) error {
	if !logs.IsJSON(body) {
		return c.lines(body)
	}
	if !isJSON(body) {
		return ErrUnreadable // It nests too deeply.
	}
	return c.pack(documents(body), "\n", func(document []byte) error { return c.list(document, indivisible) })
}

// lines cuts text. Each part begins with a blank line, so that none can begin as
// compressed data does.
func (c *cutter) lines(text []byte) error {
	emit := c.emit
	c.emit = func(part []byte) error {
		at := spanningJSON(part)
		if at == 0 {
			return emit(part)
		}
		if err := emit(bytes.Clone(part[:at])); err != nil {
			return err
		}
		return emit(bytes.Clone(part[at-1:]))
	}
	return c.within(frame{head: []byte("\n")}, func() error { return c.pack(bytes.Lines(text), "", indivisible) })
}

// spanningJSON returns 0 unless the sink would join some of a part's lines into one
// JSON value. It then returns the end of the first such line, where a cut prevents that.
func spanningJSON(part []byte) int {
	if !logs.IsJSON(part) {
		return 0
	}
	end := 0
	for line := range bytes.Lines(part) {
		end += len(line)
		if !logs.IsJSON(line) {
			return end
		}
	}
	return 0
}
