package convert

// An encoder writes records. A record is a prefix, which holds the resource and
// the scope and is encoded once for all their items, and then the item's fields.
type encoder struct {
	jsonWriter
	json bool
	// rows is nil unless the layout is LayoutTable.
	rows *rowWriter
	row  []byte // columns on their way to JSON

	prefix          []byte
	resourceEnd     int // of the resource's part of prefix
	resource, scope int // serials of what prefix holds

	// The same for size, which does not build the prefix.
	resourceSize, scopeSize   int
	sizedResource, sizedScope int
}

func (e *encoder) reset() { e.resource, e.scope, e.sizedResource, e.sizedScope = 0, 0, 0, 0 }

func (e *encoder) prefixOf(it *Item) []byte {
	if e.scope == it.scope.serial {
		return e.prefix
	}
	if e.resource != it.resource.serial {
		if e.prefix = e.prefix[:0]; e.json {
			e.prefix = append(e.prefix, '{')
		}
		e.prefix = e.appendResource(e.prefix, it)
		e.resource, e.resourceEnd = it.resource.serial, len(e.prefix)
	}
	e.prefix = e.appendScope(e.prefix[:e.resourceEnd], it)
	e.scope = it.scope.serial
	return e.prefix
}

// size returns the length of an item's record, without holding all of it.
func (e *encoder) size(it *Item) int {
	if e.sizedResource != it.resource.serial {
		e.sizedResource, e.resourceSize = it.resource.serial, e.count(e.appendResource(e.startCount('{'), it))
	}
	if e.sizedScope != it.scope.serial {
		e.sizedScope, e.scopeSize = it.scope.serial, e.count(e.appendScope(e.startCount('{'), it))
	}
	size, before := e.resourceSize+e.scopeSize, byte('{')
	if size > 0 {
		before = ',' // which the body's closing brace may take the place of
	}
	if e.json {
		size++
	}
	return size + e.count(e.appendBody(e.startCount(before), it))
}

func (e *encoder) appendResource(dst []byte, it *Item) []byte {
	if e.rows != nil {
		return e.appendColumns(dst, it, (*rowWriter).appendResource)
	}
	return e.appendEnvelope(dst, &shapes[it.signal].resource, &it.resource)
}

func (e *encoder) appendScope(dst []byte, it *Item) []byte {
	if e.rows != nil {
		return e.appendColumns(dst, it, (*rowWriter).appendScope)
	}
	return e.appendEnvelope(dst, &shapes[it.signal].scope, &it.scope)
}

// appendColumns appends some of a row's columns, which write gives as protobuf.
func (e *encoder) appendColumns(dst []byte, it *Item, write func(*rowWriter, []byte, *Item) []byte) []byte {
	e.rows.start, e.rows.special = len(dst), e.rows.special[:0]
	if !e.json {
		return write(e.rows, dst, it)
	}
	e.rows.start = 0
	e.row = write(e.rows, e.row[:0], it)
	return e.members(dst, rowShapes[it.signal].row, e.row)
}

func (e *encoder) appendEnvelope(dst []byte, l *level, env *envelope) []byte {
	if !e.json {
		return env.appendProtobuf(dst, l.recShared, l.recURL)
	}
	if env.shared != nil {
		dst = e.member(dst, l.recShared, env.shared)
	}
	return e.member(dst, l.recURL, env.url)
}

func (env *envelope) appendProtobuf(dst []byte, shared, url *field) []byte {
	if env.shared != nil {
		dst = appendBytes(dst, shared.tag, env.shared)
	}
	if len(env.url) > 0 {
		dst = appendBytes(dst, url.tag, env.url)
	}
	return dst
}

// appendBody appends what follows the prefix. Nested messages are the same in
// OTLP and in a record, so for protobuf only the outermost tags change.
func (e *encoder) appendBody(dst []byte, it *Item) []byte {
	if e.rows != nil {
		if dst = e.appendColumns(dst, it, (*rowWriter).appendItem); e.json {
			return closeWith(dst, '}')
		}
		return dst
	}
	m, b := shapes[it.signal].item, it.body
	if e.json {
		return closeWith(e.members(dst, m, b), '}')
	}
	for i := 0; i < len(b); {
		tag, _, end := fieldAt(b, i)
		if recordTag := m.byTag[tag%maxTag].recordTag; tag|recordTag < 0x80 {
			dst = append(dst, b[i:end]...)
			dst[len(dst)-(end-i)] = byte(recordTag)
		} else {
			_, afterTag := varintAt(b, i)
			dst = append(appendVarint(dst, recordTag), b[afterTag:end]...)
		}
		i = end
	}
	return dst
}
