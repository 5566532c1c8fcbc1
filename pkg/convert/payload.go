package convert

import (
	"iter"
)

const (
	// SmallPayload is the size, after decompression, up to which a payload needs
	// only a few MiB to convert.
	SmallPayload = 1 << 20
	// maxKeptBytes is the most scratch space that is ever kept for reuse, so that
	// one huge payload does not hold memory for good.
	maxKeptBytes = 16 << 20
)

// A Payload is a validated payload. It is for one goroutine at a time.
type Payload struct{ *payload }

// Release gives the Payload's memory back and ends its loan of the caller's
// bytes. Neither it nor its items may be used afterwards. Bytes that the
// Append methods wrote belong to the caller, and stay valid. Further calls do
// nothing.
func (p *Payload) Release() {
	if p.payload != nil {
		p.release()
		p.payload = nil
	}
}

// A payload is the reusable memory behind a Payload.
type payload struct {
	conv *Converter
	// awaitTurn is nil once the payload may be large.
	awaitTurn func() bool
	hint      Signal
	size      int // after decompression

	// otlp holds each signal's items as one regular request: either the
	// caller's bytes or those in owned.
	otlp  [signalSlots][]byte
	owned [signalSlots][]byte
	// undecided holds requests that fit each signal in undecidedAs.
	undecided   []byte
	undecidedAs signalSet
	items       int

	unwrapper  unwrapper
	scanner    scanner
	normalizer normalizer
	jsonReader jsonReader
	encoder    encoder
	item       Item
	divider    divider
	spare      []byte
}

func newPayload(c *Converter) *payload {
	p := &payload{conv: c}
	p.normalizer.limit, p.jsonReader.limit = c.opts.MaxScratchBytes, c.opts.MaxScratchBytes
	p.scanner.maxDepth, p.jsonReader.maxDepth = c.opts.MaxDepth, c.opts.MaxDepth
	p.encoder.json = c.opts.Format.JSON()
	if c.opts.Layout == LayoutTable {
		p.encoder.rows = &rowWriter{limit: c.opts.MaxScratchBytes}
	}
	if c.opts.SnakeCase {
		p.encoder.spelling = 1
	}
	return p
}

func (p *payload) read(data []byte, hint Signal) *Error {
	p.hint, p.size, p.normalizer.repairs = hint, 0, 0
	p.undecided, p.undecidedAs = p.undecided[:0], allSignals
	p.unwrapper.inflated = [maxLayers]int{}
	if len(data) > p.conv.opts.MaxPayloadBytes {
		return p.tooLarge()
	}
	if e := p.mayGrowTo(len(data)); e != nil {
		return e
	}
	if e := p.unwrap(data, 0, true); e != nil {
		return e
	}
	if e := p.settleUndecided(); e != nil {
		return e
	}
	for _, s := range Signals {
		if p.otlp[s] == nil {
			p.otlp[s] = p.owned[s]
		}
	}
	if p.size > SmallPayload {
		// These can be as large as the payload, and writing records needs the room.
		p.spare, p.undecided, p.normalizer.parts, p.jsonReader.scratch = nil, nil, nil, nil
	}
	return p.measure()
}

// mayGrowTo waits for the payload's turn if the size makes it a large one.
func (p *payload) mayGrowTo(size int) *Error {
	if size <= SmallPayload || p.awaitTurn == nil {
		return nil
	}
	if !p.awaitTurn() {
		return errorf(ReasonInterrupted, "the payload's turn did not come")
	}
	p.awaitTurn = nil
	return nil
}

// measure counts the items and enforces the limits on output. A generous bound
// settles nearly every payload; only those over it are measured by a dry run.
func (p *payload) measure() *Error {
	// No byte of protobuf becomes more than this many bytes of a record.
	const maxGrowth, maxFixed = 32, 64
	opts, rows := &p.conv.opts, p.encoder.rows
	limit := opts.MaxOutputBytes
	if rows != nil {
		rows.overflowed = false
	}
	within := func(size func(*Item) int64) bool {
		var total int64
		p.items = 0
		for it := range p.Items() {
			p.items++
			total += size(it)
			if total > limit || p.items > opts.MaxItems || rows != nil && rows.overflowed {
				return false
			}
		}
		return true
	}
	bound := func(it *Item) int64 {
		if rows != nil && !rows.surelyFits(it.SourceSize()) {
			return limit + 1
		}
		return maxGrowth * int64(maxFixed+it.SourceSize())
	}
	exact := func(it *Item) int64 {
		if it.signal == Metrics && p.encoder.rows != nil {
			// Each point reads the metric's fields again. Repeated keys can make
			// those far larger than the row, and the limit must bound that work too.
			const maxShrinkage = 4
			return int64(max(it.Size(), len(it.body)/maxShrinkage))
		}
		return int64(it.Size())
	}
	if within(bound) || p.items <= opts.MaxItems && within(exact) {
		return nil
	}
	var e *Error
	switch {
	case p.items > opts.MaxItems:
		e = errorf(ReasonTooManyItems, "the payload has more than %d items, the limit (MAX_ITEMS)", opts.MaxItems)
	case rows != nil && rows.overflowed:
		e = outgrown("the row of one item", opts.MaxScratchBytes)
	default:
		e = errorf(ReasonOutputTooLarge,
			"the payload's first %d records, each with its resource and scope, come to over %d bytes, the limit (MAX_OUTPUT_BYTES)", p.items, limit)
	}
	e.Signal = p.item.signal
	return e
}

// Len returns the number of items that Items yields.
func (p *payload) Len() int { return p.items }

// Repairs returns the number of strings in which invalid UTF-8 was replaced.
func (p *payload) Repairs() int { return p.normalizer.repairs }

// Items yields the items: traces, then metrics, then logs, each in the
// payload's order. It may be called again, but not from within itself. The Item
// is reused, and valid only until the next one. With LayoutTable, each data
// point of a metric is an item.
func (p *payload) Items() iter.Seq[*Item] {
	// A literal is inlined into the caller's loop, where a method value would allocate.
	return func(yield func(*Item) bool) { p.eachItem(yield) }
}

func (p *payload) eachItem(yield func(*Item) bool) {
	it := &p.item
	*it = Item{payload: p}
	p.encoder.reset()
	p.divider.reset()
	var index uint64
	for _, s := range Signals {
		shape := shapes[s]
		it.signal = s
		for resources := elements(p.otlp[s], shape.resources); resources.next(); {
			it.resource.enter(&shape.resource, resources.value)
			for scopes := elements(resources.value, shape.resource.list); scopes.next(); {
				it.scope.enter(&shape.scope, scopes.value)
				for items := elements(scopes.value, shape.scope.list); items.next(); {
					it.body, it.extent = items.value, Extent{index << pointBits, (index + 1) << pointBits}
					if index++; s == Metrics && p.encoder.rows != nil {
						if !it.eachPoint(yield) {
							return
						}
					} else if !yield(it) {
						return
					}
				}
			}
		}
	}
}

// scratchBytes returns the memory that the payload would keep for its next use.
func (p *payload) scratchBytes() int {
	const regionBytes = 8
	n := cap(p.spare) + cap(p.undecided) + regionBytes*(cap(p.normalizer.parts)+cap(p.unwrapper.places)) +
		cap(p.jsonReader.scratch) + cap(p.divider.outer) + cap(p.divider.body) +
		cap(p.encoder.row) + cap(p.encoder.prefix) + cap(p.encoder.scratch)
	for _, b := range p.unwrapper.buffers {
		n += cap(b)
	}
	for _, b := range p.owned {
		n += cap(b)
	}
	if rows := p.encoder.rows; rows != nil {
		n += cap(rows.special) + pairBytes*cap(rows.pairs.all)
	}
	return n
}

func (p *payload) release() {
	if p.scratchBytes() > min(maxKeptBytes, p.conv.opts.MaxScratchBytes/4) {
		return
	}
	p.awaitTurn = nil
	for s := range p.otlp {
		p.otlp[s], p.owned[s] = nil, p.owned[s][:0]
	}
	p.item, p.divider.part = Item{}, Item{}
	p.divider.reset()
	p.conv.payloads.Put(p)
}

// An envelope is an item's resource or scope, with its schema URL.
type envelope struct {
	serial      int // tells it from the others in one pass over the items
	shared, url []byte
}

func (e *envelope) size() int { return len(e.shared) + len(e.url) }

func (e *envelope) enter(l *level, b []byte) {
	e.serial++
	e.shared, e.url = nil, nil
	for i := 0; i < len(b); {
		tag, start, end := fieldAt(b, i)
		switch i = end; tag {
		case l.shared.tag:
			e.shared = b[start:end]
		case l.url.tag:
			e.url = b[start:end]
		}
	}
}
