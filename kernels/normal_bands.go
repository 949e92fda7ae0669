package kernels

const (
	// bandBytes of A and B stay in L1.
	bandBytes = 16 << 10
	// A band has rows enough to repay loading and storing the sums, and few enough for them to stay accurate.
	fewestBandRows, mostBandRows = 48, 256
)

// A sumsShape describes AᵀB, and perhaps AᵀA, for an A of n columns and a B of k.
type sumsShape[T Float] struct {
	n, k     int
	withGram bool
}

// normalSums holds those in whole cache lines, so that a tile may run past a row's end.
type normalSums[T Float] struct {
	sumsShape[T]
	gram, cross Matrix[T]
	memory      []T
}

func (s sumsShape[T]) gramRows() int {
	if s.withGram {
		return s.n
	}
	return 0
}

// crossLines returns the rows and columns of AᵀB or of its transpose, whichever has fewer cache lines.
func (s sumsShape[T]) crossLines() (rows, cols int, transposed bool) {
	line := tileCols[T]()
	if s.n*ceilDiv(s.k, line) < s.k*ceilDiv(s.n, line) {
		return s.n, s.k, false
	}
	return s.k, s.n, true
}

func (s sumsShape[T]) size() int {
	rows, cols, _ := s.crossLines()
	return s.gramRows()*roundUp(s.n, tileCols[T]()) + rows*roundUp(cols, tileCols[T]())
}

// in lays the sums out at the start of memory.
func (s sumsShape[T]) in(memory []T) normalSums[T] {
	rows, cols, transposed := s.crossLines()
	gram := RowMajor(memory, s.gramRows(), s.n, roundUp(s.n, tileCols[T]()))
	cross := RowMajor(memory[gram.Rows*gram.RowStride:], rows, cols, roundUp(cols, tileCols[T]()))
	if transposed {
		cross = cross.T()
	}
	return normalSums[T]{sumsShape: s, gram: gram, cross: cross, memory: memory[:s.size()]}
}

// store copies as many of the sums as the lower triangle of gram, and cross, have room for.
func (s normalSums[T]) store(gram, cross Matrix[T]) {
	for i := range gram.Rows {
		copyStrided(i+1, gram.Data[i*gram.RowStride:], gram.ColStride, s.gram.Row(i), 1)
	}
	Copy(nil, cross, s.cross.Block(0, 0, cross.Rows, cross.Cols))
}

// bandHeight cuts so many rows into even bands.
func (s sumsShape[T]) bandHeight(rows int) int {
	inCache := bandBytes / ((s.n + s.k) * sizeOf[T]())
	height := min(max(inCache, fewestBandRows, s.n/3), mostBandRows) // large sums come from further off
	return ceilDiv(rows, ceilDiv(rows, height))
}

// tileCount returns about how many tiles a band takes.
func (s sumsShape[T]) tileCount() int {
	panel := microFor[T]().panelCols()
	rows, cols, _ := s.crossLines()
	gramTiles := ceilDiv(s.gramRows(), tileRows) * (ceilDiv(s.n, panel) + 1) / 2
	return gramTiles + ceilDiv(rows, tileRows)*ceilDiv(cols, panel)
}

// fillSums sums over all the rows of A and B, which may lie in any way and be of another precision.
func fillSums[T, S Float](s *normalSums[T], a, b Matrix[S]) {
	clear(s.memory)
	height, tiles := s.bandHeight(a.Rows), s.tileCount()
	scratch := NewScratch[T](height*(s.n+s.k) + tileCols[T]())
	defer scratch.Release()
	var left, right Matrix[T]
	tiler := crossTiler[T]{micro: microFor[T]()}
	for i := 0; i < a.Rows; i += height {
		viewBand(&left, scratch.Data, &a, i, height)
		viewBand(&right, scratch.Data[height*s.n:], &b, i, height)
		lookBeyond(&tiler.nextA, &a, i, height, tiles)
		lookBeyond(&tiler.nextB, &b, i, height, tiles)
		tiler.add(s, &left, &right)
	}
}

// viewBand sets band to the rows of m from i on, as tiles can read them: where they lie, or else copied to room.
// It takes pointers, since copying the views would add a tenth to the time of a thin band.
func viewBand[T, S Float](band *Matrix[T], room []T, m *Matrix[S], i, height int) {
	band.Rows, band.Cols, band.ColStride = min(height, m.Rows-i), m.Cols, 1
	start := i * m.RowStride
	end := start + (band.Rows-1)*m.RowStride + roundUp(m.Cols, tileCols[T]())
	if entries, same := any(&m.Data).(*[]T); same && (m.ColStride == 1 || m.Cols <= 1) && end <= len(m.Data) {
		band.Data, band.RowStride = (*entries)[start:], m.RowStride
		return
	}
	band.Data, band.RowStride = room, m.Cols
	Copy(nil, *band, m.Block(i, 0, band.Rows, m.Cols))
}

// endsInLine reports whether a tile would read past the end of m's memory.
func endsInLine[T Float](m Matrix[T]) bool {
	return (m.Rows-1)*m.RowStride+roundUp(m.Cols, tileCols[T]()) > len(m.Data)
}

// A crossTiler runs the tiles of one band.
type crossTiler[T Float] struct {
	micro        *microKernels[T]
	nextA, nextB lookahead
}

func (t *crossTiler[T]) add(s *normalSums[T], a, b *Matrix[T]) {
	t.addProduct(Lower, a, a, s.gram)
	if s.cross.ColStride == 1 {
		t.addProduct(Whole, a, b, s.cross)
	} else {
		t.addProduct(Whole, b, a, s.cross.T())
	}
}

// addProduct adds XᵀY to at least the given part of C.
func (t *crossTiler[T]) addProduct(part Triangle, x, y *Matrix[T], c Matrix[T]) {
	line, panel, depth := tileCols[T](), t.micro.panelCols(), x.Rows
	for i := 0; i < c.Rows; i += tileRows {
		rows := min(tileRows, c.Rows-i)
		_, cols := part.span(i+rows-1, c.Cols)
		for j := 0; j < cols; j += panel {
			tile := t.micro.crossTile[rows-1][ceilDiv(min(panel, cols-j), line)-1]
			tile(depth, &x.Data[i], x.RowStride, &y.Data[j], y.RowStride, &c.Data[i*c.RowStride+j], c.RowStride,
				t.nextA.take(depth), t.nextA.bytes, t.nextB.take(depth), t.nextB.bytes)
		}
	}
}
