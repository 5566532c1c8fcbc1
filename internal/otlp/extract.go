package otlp

import "github.com/otelsink/otelsink/internal/wire"

// An Extract gathers items of one signal into an OTLP protobuf request of their
// own. The zero value is empty.
type Extract struct {
	bytes                       []byte
	resource, scope             int // where their values begin in bytes
	resourceSerial, scopeSerial int
}

// Add copies an item in. All must come from one pass over one payload.
func (x *Extract) Add(it *Item) {
	shape := Shapes[it.Signal]
	if x.scopeSerial != 0 && x.scopeSerial != it.Scope.Serial {
		x.bytes = wire.Close(x.bytes, x.scope)
	}
	if x.resourceSerial != it.Resource.Serial {
		if x.resourceSerial != 0 {
			x.bytes = wire.Close(x.bytes, x.resource)
		}
		x.bytes, x.resource = wire.Open(x.bytes, shape.Resources.Tag)
		x.bytes, x.resourceSerial = it.Resource.Append(x.bytes, shape.Resource.Shared, shape.Resource.URL), it.Resource.Serial
	}
	if x.scopeSerial != it.Scope.Serial {
		x.bytes, x.scope = wire.Open(x.bytes, shape.Resource.List.Tag)
		x.bytes, x.scopeSerial = it.Scope.Append(x.bytes, shape.Scope.Shared, shape.Scope.URL), it.Scope.Serial
	}
	x.bytes = wire.AppendBytes(x.bytes, shape.Scope.List.Tag, it.Body)
}

// Len returns about the size of the request so far.
func (x *Extract) Len() int { return len(x.bytes) }

// Take returns the request, which is the caller's, and empties the Extract. At
// least one item must have been added.
func (x *Extract) Take() []byte {
	request := wire.Close(wire.Close(x.bytes, x.scope), x.resource)
	*x = Extract{}
	return request
}
