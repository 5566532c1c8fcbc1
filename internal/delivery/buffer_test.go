package delivery

import "testing"

func TestStuckRecordDoesNotKeepItsNeighboursCharge(t *testing.T) {
	b := &buffer{limit: 2 * chunkCost}
	add := func(value func(*chunk) []byte) *entry {
		c, _ := b.borrow(0)
		defer c.giveBack()
		return &entry{chunk: c, charged: c.claim(value(c))}
	}
	stuck := add(func(c *chunk) []byte { return append(c.spare(), "small"...) })
	huge := add(func(*chunk) []byte { return make([]byte, 4*chunkCost) })
	c, freed := b.borrow(0)
	if c != nil || huge.chunk != stuck.chunk {
		t.Fatal("the two records should share a chunk and fill the buffer")
	}
	huge.release()
	select {
	case <-freed:
	default:
		t.Error("a waiting batch was not woken")
	}
	if got := b.inUse(); got != chunkCost {
		t.Errorf("%d bytes are in use, want one chunk", got)
	}
	stuck.release()
	if got := b.inUse(); got != 0 {
		t.Errorf("%d bytes are in use at the end", got)
	}
}
