package output

import (
	"slices"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/batch"
)

// The most that is held back before every pack is written, full or not.
const (
	mostHeldItems = 1 << 16
	mostHeldBytes = 8 << 20
)

// A packer gathers a payload's items into one record for each topic and partition,
// and starts another whenever that is full.
type packer struct {
	pieces batch.Pieces
	packs  []*pack // in the order of their first items
	spare  []*pack
	byKey  map[packKey]*pack
	held   int // items
}

type packKey struct {
	topic     Topic
	partition int32
}

// A pack is a record of several items.
type pack struct {
	packKey
	request batch.Request
	signal  otlp.Signal
	json    bool
	covers  otlp.Set
	items   int
}

// reset forgets whatever a pass that stopped early has left.
func (p *packer) reset() {
	for _, k := range p.packs {
		k.empty()
		k.topic = nil
	}
	p.spare, p.packs, p.held = append(p.spare, p.packs...), p.packs[:0], 0
	clear(p.byKey)
	p.pieces.Reset()
}

// add takes an item's record into a pack, unless it is too large to share one.
func (p *packer) add(lone *itemRecord, to Topic) bool {
	room := to.Room()
	if lone.Large() && lone.Size() > room {
		return false
	}
	if p.held >= mostHeldItems || p.pieces.Len() >= mostHeldBytes {
		p.flush()
	}
	it := lone.Item()
	piece := p.pieces.Piece(it, it == lone.whole)
	if piece.SizeAlone() > room {
		return false
	}
	k := p.packFor(packKey{to, lone.partition}, it.Signal)
	if k.request.SizeWith(piece) > room {
		k.write()
	}
	k.request.Add(piece)
	k.covers.Add(it.Extent)
	k.items += lone.Items()
	p.held++
	return true
}

func (p *packer) packFor(key packKey, s otlp.Signal) *pack {
	if k := p.byKey[key]; k != nil {
		return k
	}
	if len(p.spare) == 0 {
		p.spare = append(p.spare, new(pack))
	}
	k := p.spare[len(p.spare)-1]
	k.packKey, k.signal, k.json = key, s, p.pieces.JSON != nil
	p.spare, p.packs, p.byKey[key] = p.spare[:len(p.spare)-1], append(p.packs, k), k
	return k
}

func (p *packer) flush() {
	for _, k := range p.packs {
		k.write()
	}
	p.reset()
}

func (k *pack) write() {
	k.topic.Write(k)
	k.empty()
}

func (k *pack) empty() {
	k.request.Reset()
	k.covers, k.items = k.covers[:0], 0
}

func (k *pack) Covers() otlp.Set            { return k.covers }
func (k *pack) Items() int                  { return k.items }
func (k *pack) Partition() int32            { return k.partition }
func (k *pack) AppendKey(dst []byte) []byte { return dst }
func (k *pack) Large() bool                 { return false }
func (k *pack) Size() int                   { return len(k.AppendValue(nil)) }
func (k *pack) Divide(int) []Record         { return nil }
func (k *pack) Item() *otlp.Item            { return nil }

func (k *pack) AppendValue(dst []byte) []byte {
	return k.request.Append(slices.Grow(dst, k.request.Size()), k.signal, k.json)
}
