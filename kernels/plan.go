package kernels

// A method is the kind of micro-kernel that does a product.
type method int

const (
	// byTiles has its vectors along the rows of C.
	byTiles method = iota
	// byTilesOfTranspose has them along its columns, since its rows are too short.
	byTilesOfTranspose
	// byDots has them along the inner dimension, so that an operand that lies that way is not transposed.
	byDots
	// byAxpys adds whole rows of B to the few long rows of C.
	byAxpys
	// byCombinations forms each of a few long rows of C from those of B, in too few terms to pay for a tile.
	byCombinations
	// byShortRows runs down a C whose rows would leave its tiles ragged, or too shallow to pay for a call each.
	byShortRows
	// byBands runs down a tall, thin Aᵀ and B, which it prefetches and does not pack.
	byBands
	// byStack runs down a long, narrow C in one call, given an A that lies by columns.
	byStack
	// byRuns runs along a wide C, with one call for a row of tiles.
	byRuns
	byVector
)

// axpyDepth is how many terms are added one after another, before their sum joins the rest.
const axpyDepth = 96

// shortestAxpy is the cache lines of a row that pay for loading its weights.
const shortestAxpy = 8

// shallowDepth is about as many rows as the hardware prefetches side by side.
const shallowDepth = 20

// plan chooses the method and the depth of the blocks, by the shapes alone.
func (p *product[T]) plan() {
	const mostCombined = 25 // entries of the small operand
	rows, cols, inner := p.c.Rows, p.c.Cols, p.a.Cols
	p.method = byTiles
	switch {
	case p.part == Whole && (rows == 1 && p.isTinyRow() || p.isTinyVector()):
		p.method = byShortRows
	case p.suitsBands():
		p.method = byBands
	case p.part == Whole && min(rows, cols) == 1:
		p.method = byVector
	case p.suitsRuns():
		p.method = byRuns
	case p.suitsAxpys():
		p.method = byAxpys
		if rows > cols {
			p.transpose()
		}
	case p.suitsStack():
		p.method = byStack
	case p.suitsShortRows() && !p.suitsDots():
		p.method = byShortRows
	case p.part == Whole && min(rows, cols)*inner <= mostCombined && max(rows, cols) >= 128 && inner <= 8:
		p.method = byCombinations
		if rows > cols {
			p.transpose()
		}
	case p.suitsDots():
		p.method = byDots
		if rows < cols && p.b.RowStride == 1 {
			p.transpose()
		}
	case p.suitsTranspose():
		p.method = byTilesOfTranspose
		p.transpose()
	}
	depth := p.blockDepth()
	p.depth = ceilDiv(inner, ceilDiv(inner, depth))
}

func (p *product[T]) transpose() { p.part, p.a, p.b, p.c = p.part.T(), p.b.T(), p.a.T(), p.c.T() }

// isTinyRow reports whether C's one row takes less time than the set-up of a matrix-vector product.
func (p *product[T]) isTinyRow() bool {
	const longestSum = 64
	lanes := p.micro.lanes.width
	return lanes > 1 && p.c.Cols <= lanes && p.a.Cols <= longestSum && p.b.ColStride == 1
}

// isTinyVector reports whether that holds for any C of one row or column, since it has so few terms in all.
func (p *product[T]) isTinyVector() bool {
	const mostTerms = 160
	vector := min(p.c.Rows, p.c.Cols) == 1
	return vector && p.micro.lanes.width > 1 && p.c.Rows*p.c.Cols*p.a.Cols <= mostTerms
}

// suitsAxpys reports whether C is thin, and the larger operand lies along its longer side.
func (p *product[T]) suitsAxpys() bool {
	const fewestTerms = 8
	long, short := max(p.c.Rows, p.c.Cols), min(p.c.Rows, p.c.Cols)
	lies := p.c.Cols == long && p.b.ColStride == 1 || p.c.Rows == long && p.a.RowStride == 1
	large := long >= shortestAxpy*tileCols[T]() && p.a.Cols >= fewestTerms
	widest := mostAxpyRows + 1
	if p.a.Cols >= 4*fewestTerms && long*p.a.Cols*sizeOf[T]() > 2*cachedBytes { // tiles would wait for memory
		widest = max(2/p.micro.tileLines, 1) * tileRows
	}
	return p.part == Whole && short <= widest && lies && large
}

// suitsStack reports whether C is tall and contiguous, and its sums are too short to pay for a call to each tile.
func (p *product[T]) suitsStack() bool {
	const fewestRows, longestSum = 48, 64
	contiguous := p.part == Whole && p.c.RowStride == p.c.Cols
	fits := p.c.Rows >= fewestRows && p.c.Cols <= p.micro.panelCols() && p.a.Cols <= longestSum
	return contiguous && fits && p.a.RowStride == 1
}

// suitsShortRows reports whether a row of C is little work, or C is a few ragged tiles.
func (p *product[T]) suitsShortRows() bool {
	const mostPerRow, mostVectors, longestSum = 64, 16, 512
	lanes, inner := p.micro.lanes.width, p.a.Cols
	if p.part != Whole || lanes == 1 { // in plain Go, tiles are quicker
		return false
	}
	vectors := ceilDiv(p.c.Cols, lanes)
	if !p.micro.hasMasks() { // the last entries go singly, and count double
		vectors = p.c.Cols/lanes + 2*(p.c.Cols%lanes)
	}
	shallow := max(vectors, 2)*inner <= mostPerRow
	ragged := p.c.Cols%tileCols[T]() != 0
	return shallow || ragged && p.c.Rows*vectors <= mostVectors && inner <= longestSum
}

// suitsTranspose weighs fuller tiles against transposing C.
func (p *product[T]) suitsTranspose() bool {
	const mostTransposed = 1 << 20 // entries of C
	rows, cols, inner, line := p.c.Rows, p.c.Cols, p.a.Cols, tileCols[T]()
	if p.part != Whole || p.a.ColStride == 1 || cols > 2*line || inner < min(8*cols, 64) || rows*cols > mostTransposed {
		return false
	}
	if p.micro.tileLines > 1 { // wide tiles are quicker than narrow ones
		return rows >= 4*line
	}
	return ceilDiv(cols, tileRows)*ceilDiv(rows, line) < ceilDiv(rows, tileRows)*ceilDiv(cols, line)
}

// suitsDots weighs adding up each sum's lanes against a transposing copy, or vectors that are partly empty.
func (p *product[T]) suitsDots() bool {
	long, short, inner, line := max(p.c.Rows, p.c.Cols), min(p.c.Rows, p.c.Cols), p.a.Cols, tileCols[T]()
	aLies, bLies := p.a.ColStride == 1, p.b.RowStride == 1
	if aLies && bLies {
		widest := p.widestDots()
		return short <= widest && inner >= max(short, 6)*line/2 && (p.part == Whole || long <= widest)
	}
	largerLies := aLies && p.c.Rows == long || bLies && p.c.Cols == long
	if !largerLies || p.part != Whole || long < 4*line || short > 2*line {
		return false
	}
	if p.micro.dotsOutrunL2() {
		return short*(inner+5*line/2) <= 6*roundUp(short, line)*(inner+3*line)/10 && inner >= 8
	}
	return short*(inner+5*line) <= 9*roundUp(short, line)*inner/10
}

// widestDots returns the shorter side of C beyond which a transposing copy of B is read often enough to pay.
func (p *product[T]) widestDots() int {
	switch {
	case p.part != Whole && p.micro.dotsOutrunL2():
		return 84
	case p.part != Whole:
		return 24 + 4*tileCols[T]()
	case p.c.Rows > 2*p.c.Cols && !p.micro.dotsOutrunL2():
		return 12
	}
	return 28
}

// dotsOutrunL2 reports whether a tile of dot products is so small that one operand must stay in L1.
func (k *microKernels[T]) dotsOutrunL2() bool { return k.dotCols < mostDotCols }

// blockDepth returns the most terms of each sum that one pass over C adds.
func (p *product[T]) blockDepth() int {
	const longRow = 1 << 10 // bytes
	depth := blockDepthBytes / sizeOf[T]()
	narrow := p.c.Cols*sizeOf[T]() <= 2*lineBytes
	switch {
	case p.method == byDots && p.micro.dotsOutrunL2() && min(p.c.Rows, p.c.Cols) >= 8:
		return depth
	case p.method == byDots:
		return min(max(dotBlockBytes/p.c.Cols, blockDepthBytes), 16*blockDepthBytes) / sizeOf[T]()
	case narrow && p.a.ColStride == 1:
		return 4 * depth
	case p.c.Rows <= fewRows && p.b.ColStride == 1 && p.c.Cols*sizeOf[T]() >= longRow:
		if p.b.Rows*p.b.Cols*sizeOf[T]() <= 4*cachedBytes {
			return 2 * shallowDepth
		}
		return shallowDepth
	}
	return depth
}

// innerPieces returns into how many pieces to cut sums that are long beside a small C,
// or 0 if they go straight into C.
func (p *product[T]) innerPieces() int {
	const (
		mostEntries, mostPieces = 1 << 18, 32
		workPerPiece            = 1 << 20
	)
	if p.method == byBands { // which has pieces of its own
		return 0
	}
	entries, inner := p.c.Rows*p.c.Cols, p.a.Cols
	shortest := min(max(workPerPiece/entries, 384), 2048)
	pieces := min(inner/shortest, mostPieces, 2*mostEntries/entries) &^ 1
	if p.part == Whole && (entries > mostEntries/4 || p.a.ColStride == 1 && p.c.Rows > 256) {
		pieces = 0
	}
	smallTriangle := p.part != Whole && entries <= mostEntries/4 && inner >= 64
	if p.method == byTilesOfTranspose || p.method == byDots && p.part != Whole || smallTriangle {
		return max(pieces, 1)
	}
	return pieces
}
