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

func bytesOf[T Float](entries []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&entries[0])), len(entries)*sizeOf[T]())
}

// lookAhead spreads over some tiles the memory that follows a band by rows. After a member's
// last band, that is usually the next member.
func lookAhead[T Float](m Matrix[T], tiles int) lookahead {
	memory, rowBytes := bytesOf(m.Data), m.RowStride*sizeOf[T]()
	distance := max(m.Rows*rowBytes, bandBytes/4)
	if m.RowStride > 2*m.Cols || distance >= len(memory) {
		return lookahead{memory: memory}
	}
	return lookahead{memory: memory[distance:], bytes: ceilDiv(rowBytes, tiles)}
}

// lookBeyond is lookAhead for the band of m from row i, where m may lie by columns. Each tile then takes
// one column. If there are more of those than tiles, several bands share the work for as many that follow.
func lookBeyond[T Float](m Matrix[T], i, height, tiles int) lookahead {
	if m.liesByRows() {
		return lookAhead(m.Block(i, 0, min(height, m.Rows-i), m.Cols), tiles)
	}
	bands := ceilDiv(m.Cols, tiles)
	turn := i / height % bands
	row, column := i+(bands-turn)*height, turn*tiles
	start := min(row+column*m.ColStride, len(m.Data)-1)
	return lookahead{memory: bytesOf(m.Data[start:]), bytes: bands * sizeOf[T](), jump: m.ColStride * sizeOf[T]()}
}
