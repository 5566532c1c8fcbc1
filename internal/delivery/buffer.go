package delivery

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	chunkBytes   = 256 << 10
	chunkEntries = 256
	chunkCost    = chunkBytes + chunkEntries*int64(unsafe.Sizeof(entry{}))
	// borrowed counts as so many holds that acknowledgements cannot use them up.
	borrowed = 1 << 40
)

// A buffer bounds and recycles the memory of records that wait for Kafka. A batch
// borrows a chunk while it converts one message, and writes each record straight
// into it. franz-go reads the records there. Once all are acknowledged and nobody
// has borrowed the chunk, it is free again.
type buffer struct {
	limit int64

	// mu guards the fields below, and a chunk's own while nobody has borrowed it.
	mu      sync.Mutex
	used    int64
	free    []*chunk
	partial []*chunk      // in use, but with room for any batch's records
	freed   chan struct{} // closed when memory comes back; nil while nobody waits
}

type chunk struct {
	buffer  *buffer
	bytes   []byte
	entries []entry
	// extra is the memory outside bytes that the chunk's records hold.
	extra int64
	// charged is the chunk's part of buffer.used. It is 0 while the chunk is free.
	charged int64
	// claimed counts the records of the present loan, which are added to holds at its end.
	claimed int64
	holds   atomic.Int64
}

func (b *buffer) inUse() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// borrow returns a chunk that fits size bytes, or a channel to wait on before
// asking again. The limit can be passed by one chunk and one record, so any record
// gets through.
func (b *buffer) borrow(size int) (*chunk, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.partial) > 0 && b.used-chunkCost < b.limit {
		if c := pop(&b.partial); c.fits(size) {
			c.holds.Add(borrowed)
			return c, nil
		}
	}
	if b.used >= b.limit {
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		return nil, b.freed
	}
	if len(b.free) == 0 {
		b.free = append(b.free, &chunk{buffer: b, bytes: make([]byte, 0, chunkBytes), entries: make([]entry, 0, chunkEntries)})
	}
	c := pop(&b.free)
	c.charged = chunkCost
	b.used += chunkCost
	c.holds.Add(borrowed)
	return c, nil
}

func pop(chunks *[]*chunk) *chunk {
	last := (*chunks)[len(*chunks)-1]
	*chunks = (*chunks)[:len(*chunks)-1]
	return last
}

// fits reports whether the chunk is likely to hold another record of this size.
func (c *chunk) fits(size int) bool {
	return len(c.entries) < chunkEntries && len(c.bytes)+int(c.extra)+size <= chunkBytes
}

// spare returns the unused bytes, to append to and then pass to claim.
func (c *chunk) spare() []byte { return c.bytes[len(c.bytes):] }

// claim keeps b for one record until release. If appending outgrew spare, or b
// never came from it, b is only accounted for.
func (c *chunk) claim(b []byte) {
	c.claimed++
	if spare := c.spare(); cap(b) == cap(spare) && unsafe.SliceData(b) == unsafe.SliceData(spare) {
		c.bytes = c.bytes[:len(c.bytes)+len(b)]
	} else {
		c.extra += int64(cap(b))
	}
}

// giveBack ends a loan.
func (c *chunk) giveBack() {
	b, claimed := c.buffer, c.claimed
	b.mu.Lock()
	b.used += chunkCost + c.extra - c.charged
	c.charged, c.claimed = chunkCost+c.extra, 0
	if c.fits(0) {
		b.partial = append(b.partial, c)
	}
	b.mu.Unlock()
	c.release(borrowed - claimed)
}

// release lets go of some holds, and frees the chunk after the last.
func (c *chunk) release(holds int64) {
	if c.holds.Add(-holds) != 0 {
		return
	}
	b := c.buffer
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.holds.Load() != 0 || c.charged == 0 {
		return // it was borrowed again meanwhile, and perhaps freed too
	}
	b.partial = slices.DeleteFunc(b.partial, func(other *chunk) bool { return other == c })
	b.used -= c.charged
	clear(c.entries)
	c.bytes, c.entries, c.extra, c.charged = c.bytes[:0], c.entries[:0], 0, 0
	b.free = append(b.free, c)
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}
