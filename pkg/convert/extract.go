package convert

// An Extract gathers items of one signal into an OTLP protobuf request of their
// own. The zero value is empty.
type Extract struct {
	bytes                       []byte
	resource, scope             int // where their values begin in bytes
	resourceSerial, scopeSerial int
}

// Add copies an item in. All must come from one pass over one payload.
func (x *Extract) Add(it *Item) {
	shape := shapes[it.signal]
	if x.scopeSerial != 0 && x.scopeSerial != it.scope.serial {
		x.bytes = closeField(x.bytes, x.scope)
	}
	if x.resourceSerial != it.resource.serial {
		if x.resourceSerial != 0 {
			x.bytes = closeField(x.bytes, x.resource)
		}
		x.bytes, x.resource = openField(x.bytes, shape.resources.tag)
		x.bytes, x.resourceSerial = it.resource.appendProtobuf(x.bytes, shape.resource.shared, shape.resource.url), it.resource.serial
	}
	if x.scopeSerial != it.scope.serial {
		x.bytes, x.scope = openField(x.bytes, shape.resource.list.tag)
		x.bytes, x.scopeSerial = it.scope.appendProtobuf(x.bytes, shape.scope.shared, shape.scope.url), it.scope.serial
	}
	x.bytes = appendBytes(x.bytes, shape.scope.list.tag, it.body)
}

// Len returns about the size of the request so far.
func (x *Extract) Len() int { return len(x.bytes) }

// Take returns the request, which is the caller's, and empties the Extract. At
// least one item must have been added.
func (x *Extract) Take() []byte {
	request := closeField(closeField(x.bytes, x.scope), x.resource)
	*x = Extract{}
	return request
}
