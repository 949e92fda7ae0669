package cpu

import (
	"unsafe"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// mappedSize is the size from which blocks bypass Go's heap, so that freeing one
// returns its memory at once.
const mappedSize = 1 << 20

type allocator struct{}

func (allocator) Allocate(size int) (*driver.Block, error) {
	if size < mappedSize {
		return &driver.Block{Host: heapBytes(size), Size: size}, nil
	}
	bytes, err := mapBytes(size)
	return &driver.Block{Host: bytes, Size: size}, err
}

func (allocator) Release(block *driver.Block) {
	if block.Size >= mappedSize {
		unmapBytes(block.Host)
	}
	block.Host = nil
}

func heapBytes(size int) []byte {
	words := make([]uint64, size/8+1)
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), size)
}
