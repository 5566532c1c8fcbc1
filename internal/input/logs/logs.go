// Package logs reads what loggers and log shippers write: text lines, JSON lines
// and JSON lists. It turns their bytes straight into OTLP protobuf.
package logs

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
)

// Format is the format of plain logs. docs/logs.md has its rules.
var Format = input.Format{Name: "logs", New: func() input.Decoder { return new(decoder) }}

const (
	byteOrderMark = "\xef\xbb\xbf"
	whiteSpace    = " \t\r\n"
)

// A decoder reads one document after another. Its methods that return false have
// set json.Err, which is an *otlp.Error if a limit was passed.
type decoder struct {
	json    jsontext.Reader
	limits  otlp.Limits
	request request

	record []byte // the fields of the log that is being read
	claims [roles]claim
	spare  []byte // a value that may become a claim

	invalidText bool
	repairs     int
}

// Decode reads a document as JSON if all of it is, and otherwise line by line. JSON
// may thus span lines, and yet each byte is read only a few times.
func (d *decoder) Decode(p *otlp.Payload, doc input.Document) *otlp.Error {
	if p.Signal != otlp.Auto && p.Signal != otlp.Logs {
		return otlp.WrongSignal(otlp.Logs, p.Signal)
	}
	defer d.release(doc)
	d.begin(p, doc)
	ok := d.readJSON(doc.Bytes)
	if !ok {
		refusal := d.refusal()
		if refusal != nil && d.isJSON(doc.Bytes) {
			return refusal
		}
		d.begin(p, doc)
		ok = d.readLines(doc.Bytes)
	}
	if !ok {
		// Only a limit can end readLines, but a failure must never pass for success.
		return cmp.Or(d.refusal(), otlp.Errorf(otlp.ReasonMalformed, "a line of JSON is unreadable"))
	}
	p.Repairs += d.repairs
	return p.Commit(otlp.Logs, d.request.finish(), !d.invalidText)
}

// begin forgets all that has been read.
func (d *decoder) begin(p *otlp.Payload, doc input.Document) {
	d.limits, d.invalidText, d.repairs = p.Limits, false, 0
	d.request.begin(p.Buffer(otlp.Logs), doc.EventTime)
}

// release lets go of the caller's bytes, and of scratch space that may be large.
func (d *decoder) release(doc input.Document) {
	d.json.Reset(nil)
	d.request.out = nil
	if len(doc.Bytes) > input.SmallPayload {
		*d = decoder{}
	}
}

// refuse fails because a limit was passed.
func (d *decoder) refuse(e *otlp.Error) bool {
	e.Signal = otlp.Logs
	d.json.Err = e
	return false
}

// refusal returns the last failure, or nil if that was one of syntax.
func (d *decoder) refusal() *otlp.Error {
	e, _ := errors.AsType[*otlp.Error](d.json.Err)
	return e
}

// readLines reads each line that is not blank, as JSON or as text.
func (d *decoder) readLines(data []byte) bool {
	for line := range bytes.Lines(data) {
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
		line = bytes.TrimSuffix(line, []byte("\n"))
		line = bytes.TrimSuffix(line, []byte("\r"))
		content := bytes.TrimRight(line, whiteSpace)
		if len(content) == 0 {
			continue
		}
		// A look at the last byte spares most text the cost of a syntax error.
		last := content[len(content)-1]
		read := (*decoder).readText
		if (last == '}' || last == ']') && d.isJSON(line) {
			read = (*decoder).readJSON
		}
		if !read(d, line) {
			return false
		}
	}
	return true
}

// atLogs reports whether the cursor is at what may be an object, or a list of
// objects or strings. Any other list, such as "[1, 2]", is more likely to be text.
func (d *decoder) atLogs() bool {
	start, opening := d.json.Pos, d.json.Peek()
	if opening != '{' && opening != '[' {
		return false
	}
	d.json.Pos++
	first := d.json.Peek()
	d.json.Pos = start
	if opening == '{' {
		return first == '"' || first == '}'
	}
	return first == '"' || first == '{' || first == ']'
}

// eachDocument calls read at each object or list of data. It returns false if read
// does, or if data holds anything else, which alone leaves json.Err nil.
func (d *decoder) eachDocument(data []byte, read func() bool) bool {
	d.json.Reset(data)
	for _, more := d.json.NextDocument(); more; _, more = d.json.NextDocument() {
		if !d.atLogs() || !read() {
			return false
		}
	}
	return true
}

// isJSON reports whether readJSON would find no fault of syntax. What nests too
// deeply to be checked counts as JSON, and so is refused.
func (d *decoder) isJSON(data []byte) bool {
	return d.eachDocument(data, d.json.Skip) || errors.Is(d.json.Err, jsontext.ErrTooDeep)
}

// readJSON reads objects and lists that follow one another.
func (d *decoder) readJSON(data []byte) bool { return d.eachDocument(data, d.readDocument) }

func (d *decoder) readDocument() bool {
	if d.json.Peek() == '{' {
		return d.readLog()
	}
	for more := d.json.Open('[', ']'); more; more = d.json.More(']') {
		if !d.readLog() {
			return false
		}
	}
	return d.json.Err == nil
}

// readText makes a log of a line.
func (d *decoder) readText(line []byte) bool {
	d.record = d.appendText(d.record[:0], bodyTag, line)
	return d.within(bodyDepth) && d.add(nil)
}

// add moves the log that has been read to the request.
func (d *decoder) add(service []byte) bool {
	if d.request.items == d.limits.MaxItems {
		return d.refuse(otlp.Errorf(otlp.ReasonTooManyItems, "the payload has more than %d items, the limit (MAX_ITEMS)", d.limits.MaxItems))
	}
	if len(service) > 0 && !d.within(serviceDepth) || !d.fits() {
		return false
	}
	d.request.add(service, d.record)
	return true
}

// within checks the depth of a message.
func (d *decoder) within(depth int) bool {
	return depth <= d.limits.MaxDepth || d.refuse(otlp.TooDeep(d.limits.MaxDepth))
}

// fits checks the size of the request with the log that is being read.
func (d *decoder) fits() bool {
	return len(d.request.out)+len(d.record) <= d.limits.MaxScratchBytes ||
		d.refuse(otlp.Outgrown("the payload as OTLP protobuf", d.limits.MaxScratchBytes))
}
