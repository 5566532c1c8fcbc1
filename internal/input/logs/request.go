package logs

import (
	"bytes"
	"time"

	"github.com/otelsink/otelsink/internal/wire"
)

// A request collects logs in their order. Neighbours of one service share a resource.
type request struct {
	out      []byte
	items    int
	observed []byte // the field that every log gets

	// The open resource's service, and the offsets for closing it and its scope.
	service         []byte
	resource, scope int
}

func (r *request) begin(out []byte, eventTime time.Time) {
	r.out, r.items, r.observed = out, 0, r.observed[:0]
	if nanos, ok := unixNanos(eventTime); ok {
		r.observed = wire.AppendNumberField(r.observed, observedTimeTag, nanos)
	}
}

// add appends a log with the given fields. The service may be empty.
func (r *request) add(service, fields []byte) {
	if r.items == 0 || !bytes.Equal(service, r.service) {
		r.finish()
		r.openResource(service)
	}
	r.out = wire.AppendVarint(r.out, logRecordTag)
	r.out = wire.AppendVarint(r.out, uint64(len(fields)+len(r.observed)))
	r.out = append(r.out, fields...)
	r.out = append(r.out, r.observed...)
	r.items++
}

func (r *request) openResource(service []byte) {
	r.service = append(r.service[:0], service...)
	r.out, r.resource = wire.Open(r.out, resourceLogsTag)
	if len(service) > 0 {
		out, resource := wire.Open(r.out, resourceTag)
		out, attribute := wire.Open(out, resourceAttributeTag)
		out = wire.AppendBytes(out, keyTag, "service.name")
		out = appendString(out, valueTag, service)
		out = wire.Close(out, attribute)
		r.out = wire.Close(out, resource)
	}
	r.out, r.scope = wire.Open(r.out, scopeLogsTag)
}

// finish closes the open resource, and returns the request.
func (r *request) finish() []byte {
	if r.items > 0 {
		r.out = wire.Close(r.out, r.scope)
		r.out = wire.Close(r.out, r.resource)
	}
	return r.out
}
