package rules

// An arena holds copies of bytes in blocks. One growing slice would not do, since
// the copies would keep each of its earlier arrays alive.
type arena struct {
	block []byte
	size  int // of all the copies
}

// store returns a copy of b, which is valid until reset.
func (a *arena) store(b []byte) []byte {
	const smallestBlock, largestBlock = 4 << 10, 1 << 20
	a.size += len(b)
	if len(b) > largestBlock/8 {
		return append(make([]byte, 0, len(b)), b...)
	}
	if len(b) > cap(a.block)-len(a.block) {
		a.block = make([]byte, 0, min(max(2*a.size, smallestBlock), largestBlock))
	}
	start := len(a.block)
	a.block = append(a.block, b...)
	return a.block[start:len(a.block):len(a.block)]
}

func (a *arena) reset() { a.block, a.size = a.block[:0], 0 }
