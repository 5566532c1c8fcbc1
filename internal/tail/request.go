package tail

import (
	"bytes"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/output/batch"
	"github.com/otelsink/otelsink/internal/output/jsonenc"
	"github.com/otelsink/otelsink/internal/output/record"
	"github.com/otelsink/otelsink/internal/wire"
)

// A requestReader reads the batch layout with the sink's own validation of OTLP.
type requestReader struct {
	*input.Reader
	json batch.Encoder
}

func newRequestReader(limits otlp.Limits) requestReader {
	limits.Signal = otlp.Auto
	return requestReader{input.NewReader(input.Config{Limits: limits.WithDefaults()}), batch.Encoder{JSON: new(jsonenc.Writer)}}
}

func readRequest(d *Decoder, signals []otlp.Signal, body []byte, yield func(*Item)) error {
	r, m := &d.requests, input.Message{Value: body}
	if len(signals) == 1 {
		m.Headers = map[string]string{otlp.SignalHeader: signals[0].String()}
	}
	if cause := r.Read(m); cause != nil {
		return cause
	}
	var err error
	if bad := r.Payload.BadItems; len(bad) > 0 {
		err = fmt.Errorf("%s left out: %w", Count(len(bad), "item"), bad[0].Err)
	}
	r.Payload.EachItem(false, func(it *otlp.Item) bool {
		if !slices.Contains(signals, it.Signal) {
			err = fmt.Errorf("it holds %s, which belong in another topic", it.Signal)
			return true
		}
		if d.filter.Trace != nil && !inTrace(it, d.filter.Trace) {
			return true
		}
		item, cause := r.item(it)
		if cause != nil {
			err = cause
			return false
		}
		yield(item)
		return true
	})
	return err
}

var traceIDs = [otlp.SignalSlots]*otlp.Field{otlp.Traces: otlp.SpanTraceID, otlp.Logs: otlp.Shapes[otlp.Logs].Item.Field("trace_id")}

func inTrace(it *otlp.Item, id TraceID) bool {
	field := traceIDs[it.Signal]
	return field != nil && bytes.Equal(wire.Find(it.Body, field.Tag), id)
}

// item copies an item out of its request. Its JSON is a request of that item alone.
func (r *requestReader) item(it *otlp.Item) (*Item, error) {
	m, err := newMessage(output.LayoutOTLP, it.Signal)
	if err != nil {
		return nil, err
	}
	var lone record.Protobuf
	err = proto.Unmarshal(lone.AppendItem(lone.AppendScope(lone.AppendResource(nil, it), it), it), m)
	request := r.json.AppendItem(r.json.AppendScope(r.json.AppendResource(nil, it), it), it)
	return &Item{Signal: it.Signal, Source: request, message: m, spell: compactJSON}, err
}
