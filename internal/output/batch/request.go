package batch

import (
	"bytes"
	"hash/maphash"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

const (
	// requestFraming is the most that a request takes beside its resources.
	requestFraming = len(`{"resourceMetrics":[]}`)
	// headFraming is the most that a resource or a scope takes beside its head and its
	// elements: a tag and a length, or the closing brackets and a comma.
	headFraming = 1 + 4
)

// A head is a resource or a scope, encoded once however often a payload repeats it.
type head struct {
	text     []byte
	resource *head // of a scope
	order    int
}

// A headKey finds a head by its content.
type headKey struct {
	resource *head
	hash     uint64
}

// Pieces holds the encoded resources, scopes and items that requests are put
// together from. They stay valid until Reset.
type Pieces struct {
	Encoder
	arena []byte
	heads map[headKey]*head
	seed  maphash.Seed

	resource, scope             *head // of the last item
	resourceSerial, scopeSerial int
}

// A Piece is one item, ready to join a request.
type Piece struct {
	scope *head
	bytes []byte
	size  int
}

// Reset forgets all pieces, and keeps the memory.
func (p *Pieces) Reset() {
	if p.heads == nil {
		p.heads, p.seed = map[headKey]*head{}, maphash.MakeSeed()
	}
	clear(p.heads)
	p.arena, p.resourceSerial, p.scopeSerial = p.arena[:0], 0, 0
}

// Len returns the bytes that have been encoded since Reset.
func (p *Pieces) Len() int { return len(p.arena) }

// Piece encodes an item. Protobuf is borrowed if lasting says that it will stay valid.
func (p *Pieces) Piece(it *otlp.Item, lasting bool) Piece {
	shape := otlp.Shapes[it.Signal]
	if p.resourceSerial != it.Resource.Serial {
		p.resource, p.resourceSerial = p.head(nil, it.Signal, &shape.Resource, &it.Resource), it.Resource.Serial
	}
	if p.scopeSerial != it.Scope.Serial {
		p.scope, p.scopeSerial = p.head(p.resource, it.Signal, &shape.Scope, &it.Scope), it.Scope.Serial
	}
	start, body := len(p.arena), it.Body
	if p.JSON != nil {
		p.arena = append(p.appendJSON(p.arena, it), ',')
		return Piece{p.scope, p.arena[start:], len(p.arena) - start}
	}
	if !lasting {
		p.arena = append(p.arena, body...)
		body = p.arena[start:]
	}
	return Piece{p.scope, body, 1 + protowire.SizeBytes(len(body))}
}

func (p *Pieces) head(resource *head, s otlp.Signal, l *otlp.Level, env *otlp.Envelope) *head {
	start := len(p.arena)
	p.arena = p.appendHead(p.arena, s, l, env)
	text := p.arena[start:]
	key := headKey{resource, maphash.Bytes(p.seed, text)}
	if known := p.heads[key]; known != nil && bytes.Equal(known.text, text) {
		p.arena = p.arena[:start]
		return known
	}
	h := &head{text, resource, len(p.heads)}
	p.heads[key] = h
	return h
}

// SizeAlone returns the most that a request of only this piece takes.
func (p Piece) SizeAlone() int { return new(Request).SizeWith(p) }

// A Request gathers pieces of one signal. The zero value is empty.
type Request struct {
	groups []group
	// places gives the group of each scope. It has each resource too.
	places map[*head]int
	last   int // the group of the last piece
	size   int
}

// A group is the items of one scope.
type group struct {
	scope *head
	items [][]byte
	size  int
}

// Reset empties the request, and keeps its memory.
func (r *Request) Reset() {
	for i := range r.groups {
		clear(r.groups[i].items)
	}
	clear(r.places)
	r.groups, r.size = r.groups[:0], 0
}

// Size returns the most that the request takes.
func (r *Request) Size() int { return requestFraming + r.size }

// SizeWith returns what Size would be after adding the piece.
func (r *Request) SizeWith(p Piece) int {
	size := r.Size() + p.size
	if len(r.groups) > 0 && r.groups[r.last].scope == p.scope {
		return size
	}
	for h := p.scope; h != nil; h = h.resource {
		if _, has := r.places[h]; !has {
			size += headFraming + len(h.text)
		}
	}
	return size
}

// Add adds a piece.
func (r *Request) Add(p Piece) {
	r.size = r.SizeWith(p) - requestFraming
	if len(r.groups) == 0 || r.groups[r.last].scope != p.scope {
		r.last = r.groupOf(p.scope)
	}
	g := &r.groups[r.last]
	g.items = append(g.items, p.bytes)
	g.size += p.size
}

func (r *Request) groupOf(scope *head) int {
	if place, has := r.places[scope]; has {
		return place
	}
	if r.places == nil {
		r.places = map[*head]int{}
	}
	place := len(r.groups)
	r.places[scope], r.places[scope.resource] = place, place
	r.groups = slices.Grow(r.groups, 1)[:place+1]
	r.groups[place] = group{scope: scope, items: r.groups[place].items[:0]}
	return place
}

// Append appends the request. Nothing may be added to it afterwards.
func (r *Request) Append(dst []byte, s otlp.Signal, json bool) []byte {
	slices.SortStableFunc(r.groups, func(a, b group) int { return a.scope.resource.order - b.scope.resource.order })
	appendResource := appendProtobufResource
	if json {
		dst, appendResource = openJSON(dst, s), appendJSONResource
	}
	for rest := r.groups; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].scope.resource == rest[0].scope.resource {
			n++
		}
		dst, rest = appendResource(dst, otlp.Shapes[s], rest[:n]), rest[n:]
	}
	if json {
		dst = append(jsontext.CloseWith(dst, ']'), '}')
	}
	return dst
}

func appendJSONResource(dst []byte, _ *otlp.Shape, groups []group) []byte {
	dst = append(dst, groups[0].scope.resource.text...)
	for _, g := range groups {
		dst = append(dst, g.scope.text...)
		for _, item := range g.items {
			dst = append(dst, item...)
		}
		dst = append(jsontext.CloseWith(dst, ']'), "},"...)
	}
	return append(jsontext.CloseWith(dst, ']'), "},"...)
}

func appendProtobufResource(dst []byte, shape *otlp.Shape, groups []group) []byte {
	open := func(list *otlp.Field, h *head, elements int) {
		dst = append(wire.AppendVarint(wire.AppendVarint(dst, list.Tag), uint64(len(h.text)+elements)), h.text...)
	}
	scopes := 0
	for _, g := range groups {
		scopes += 1 + protowire.SizeBytes(len(g.scope.text)+g.size)
	}
	open(shape.Resources, groups[0].scope.resource, scopes)
	for _, g := range groups {
		open(shape.Resource.List, g.scope, g.size)
		for _, item := range g.items {
			dst = wire.AppendBytes(dst, shape.Scope.List.Tag, item)
		}
	}
	return dst
}
