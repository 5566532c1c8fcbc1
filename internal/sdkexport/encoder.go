package sdkexport

import (
	"fmt"
	"sync"

	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otelsink/otelsink/internal/otlp"
)

// An Encoder writes SDK data as an OTLP payload, with no structs between. The
// payload says what the official OTLP exporters would say, which tests check
// field by field.
type Encoder struct {
	fields
	items int

	resource            *resource.Resource
	scope               instrumentation.Scope
	resourceAt, scopeAt int // of the open groups, or 0

	item label

	skipped      int
	firstSkipped error
}

// A label names an item in an error, without its contents.
type label struct{ kind, name string }

func (l label) String() string { return fmt.Sprintf("%s %.100q", l.kind, l.name) }

var encoders = sync.Pool{New: func() any { return new(Encoder) }}

// NewEncoder returns an empty encoder from a pool.
func NewEncoder() *Encoder { return encoders.Get().(*Encoder) }

// Release returns the encoder to the pool.
func (e *Encoder) Release() {
	if cap(e.b) <= maxBufferedBytes {
		*e = Encoder{fields: fields{b: e.b[:0]}}
		encoders.Put(e)
	}
}

// group puts the items that follow under a resource and a scope. It starts a
// group at every change, since each record repeats both anyway. The signals
// differ in whether they write one that is empty.
func (e *Encoder) group(res *resource.Resource, scope instrumentation.Scope, writeResource, writeScope bool) {
	if e.resourceAt == 0 || res != e.resource {
		e.endGroups()
		e.resource, e.resourceAt = res, e.open(requestResources)
		if writeResource {
			at := e.open(groupShared)
			e.attributeSet(resourceAttributes, res.Iter())
			e.close(at)
		}
	}
	if e.scopeAt == 0 || scope != e.scope {
		e.endScope()
		e.scope, e.scopeAt = scope, e.open(groupList)
		if writeScope {
			at := e.open(groupShared)
			e.text(scopeName, scope.Name)
			e.text(scopeVersion, scope.Version)
			e.attributeSet(scopeAttributes, e.scope.Attributes.Iter())
			e.close(at)
		}
	}
}

func (e *Encoder) endScope() {
	if e.scopeAt != 0 {
		e.text(groupSchemaURL, e.scope.SchemaURL)
		e.close(e.scopeAt)
		e.scopeAt = 0
	}
}

func (e *Encoder) endGroups() {
	e.endScope()
	if e.resourceAt != 0 {
		e.text(groupSchemaURL, e.resource.SchemaURL())
		e.close(e.resourceAt)
		e.resourceAt = 0
	}
}

func (e *Encoder) openItem(kind, name string) int {
	e.item, e.deepest = label{kind, name}, 0
	return e.open(groupList)
}

var errTooDeep = fmt.Errorf("its values nest more than %d messages deep", otlp.DefaultMaxDepth)

// closeItem ends an item, or takes it back if it has a fault. One that is too
// deep would make the converter refuse its siblings with it.
func (e *Encoder) closeItem(start int, fault error) {
	e.close(start)
	if e.deepest-e.depth > otlp.DefaultMaxDepth {
		fault = errTooDeep
	}
	if fault == nil {
		e.items++
		return
	}
	const tagAndLength = 2
	e.b = e.b[:start-tagAndLength]
	e.skipped++
	if e.skipped == 1 {
		e.firstSkipped = fmt.Errorf("%v: %w", e.item, fault)
	}
}

// leftOut describes the items that closeItem took back, or returns nil.
func (e *Encoder) leftOut() error {
	if e.skipped == 0 {
		return nil
	}
	return fmt.Errorf("%w %d of %d items, first %w", ErrDropped, e.skipped, e.skipped+e.items, e.firstSkipped)
}
