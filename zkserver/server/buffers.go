package server

import (
	"math/bits"
	"sync"
)

// Large requests reuse their buffers, by size in powers of two. The heap is
// small, so allocating each would start a collection every few dozen.
const (
	minPooledBits = 12
	maxPooledBits = 21
)

var requestBuffers [maxPooledBits + 1]sync.Pool

// newBuffer returns an empty buffer with room for size bytes.
func newBuffer(size int) []byte {
	class := bits.Len(uint(size - 1))
	if class < minPooledBits || class > maxPooledBits {
		return make([]byte, 0, size)
	}
	if b, ok := requestBuffers[class].Get().(*[]byte); ok {
		return (*b)[:0]
	}
	return make([]byte, 0, 1<<class)
}

// freeBuffer takes back what newBuffer gave.
func freeBuffer(b []byte) {
	if class := bits.Len(uint(cap(b))) - 1; class >= minPooledBits && class <= maxPooledBits {
		requestBuffers[class].Put(new(b))
	}
}
