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
//
// Bytes outside the chunks are charged and refunded record by record. Otherwise one
// record that is stuck would keep the charge of a huge neighbour, and stall everyone.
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
	isFree  bool
	// outside is what the present loan has charged. It takes up the chunk's room, so
	// that the borrower soon meets the buffer's limit again.
	outside int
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
		c := pop(&b.partial)
		if c.fits(size) {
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
	c.isFree = false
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
	return len(c.entries) < chunkEntries && len(c.bytes)+c.outside+size <= chunkBytes
}

// spare returns the unused bytes, to append to and then pass to claim.
func (c *chunk) spare() []byte { return c.bytes[len(c.bytes):] }

// claim keeps b for one record until release. If appending outgrew spare, it
// charges for b and returns how much to refund.
func (c *chunk) claim(b []byte) (charged int) {
	c.claimed++
	if spare := c.spare(); cap(b) != cap(spare) || unsafe.SliceData(b) != unsafe.SliceData(spare) {
		return c.charge(cap(b))
	}
	c.bytes = c.bytes[:len(c.bytes)+len(b)]
	return 0
}

// charge counts n bytes outside the chunk until they are refunded, and returns n.
func (c *chunk) charge(n int) int {
	c.outside += n
	c.buffer.mu.Lock()
	defer c.buffer.mu.Unlock()
	c.buffer.used += int64(n)
	return n
}

// refund gives back what charge counted.
func (b *buffer) refund(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reduce(int64(n))
}

// reduce takes n off the memory in use, and wakes whoever waits. b.mu must be held.
func (b *buffer) reduce(n int64) {
	b.used -= n
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

// giveBack ends a loan.
func (c *chunk) giveBack() {
	b, claimed := c.buffer, c.claimed
	b.mu.Lock()
	c.outside, c.claimed = 0, 0
	if c.fits(0) {
		b.partial = append(b.partial, c)
	}
	b.mu.Unlock()
	c.release(borrowed - claimed)
}

// release lets go of some holds, and frees the chunk after the last.
func (c *chunk) release(holds int64) {
	left := c.holds.Add(-holds)
	if left != 0 {
		return
	}
	b := c.buffer
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.holds.Load() != 0 || c.isFree {
		return // It was borrowed again meanwhile, and perhaps freed too.
	}
	b.partial = slices.DeleteFunc(b.partial, func(other *chunk) bool { return other == c })
	clear(c.entries)
	c.bytes, c.entries, c.isFree = c.bytes[:0], c.entries[:0], true
	b.free = append(b.free, c)
	b.reduce(chunkCost)
}
