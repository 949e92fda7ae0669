package kernels

import "unsafe"

// A lookahead is memory to be prefetched, at so many bytes for each term of each tile.
type lookahead struct {
	memory []byte
	bytes  int
	// jump, unless 0, is the bytes from one tile's start to the next. Otherwise each goes on where the last ended.
	jump int
}

// take returns where a tile of the given depth starts.
func (l *lookahead) take(depth int) *byte {
	start := &l.memory[0]
	l.memory = l.memory[min(max(l.jump, depth*l.bytes), len(l.memory)-1):]
	return start
}

// lookBeyond spreads over some tiles the memory that follows m's band from row i. After a member's
// last band, that is usually the next member.
func lookBeyond[T Float](next *lookahead, m *Matrix[T], i, height, tiles int) {
	start, size := i*m.RowStride, sizeOf[T]()
	next.bytes, next.jump = 0, 0
	ahead := start + max(min(height, m.Rows-i)*m.RowStride, bandBytes/4/size)
	switch {
	case m.ColStride != 1 && m.Cols > 1:
		// Each tile takes one column. If the tiles are too few, several bands share the work for as many that follow.
		bands := ceilDiv(m.Cols, tiles)
		turn := i / height % bands
		start = min(i+(bands-turn)*height+turn*tiles*m.ColStride, len(m.Data)-1)
		next.bytes, next.jump = bands*size, m.ColStride*size
	case m.RowStride <= 2*m.Cols && ahead < len(m.Data):
		start, next.bytes = ahead, ceilDiv(m.RowStride*size, tiles)
	}
	next.memory = unsafe.Slice((*byte)(unsafe.Pointer(&m.Data[start])), (len(m.Data)-start)*size)
}
