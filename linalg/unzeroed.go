package linalg

import (
	"strings"
	"unsafe"
)

// unzeroed returns n numbers of arbitrary value, for a result that is about to be written in full.
// make would first clear them on one thread, which takes as long as a thin solve. Of the standard
// library, only a Builder hands out memory that it has not cleared.
func unzeroed[T float32 | float64](n int) []T {
	const leastWorthwhile = 1 << 10
	if n < leastWorthwhile {
		return make([]T, n)
	}
	var memory strings.Builder
	memory.Grow(n * int(unsafe.Sizeof(T(0))))
	memory.WriteByte(0) // an empty string need not point at it
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.StringData(memory.String()))), n)
}
