package kernels

import "math"

// Block sizes. A panel of A (tileRows×depth) stays in L1 while a block of B
// (depth×blockCols) streams from L2 and the tiles of C run along a row.
const (
	blockDepthBytes = 256 * 8
	blockRows       = 3072
	// singleBlockCols is a width of C that is done as one block of B, with A left unpacked.
	singleBlockCols = 128
	// fewRows is a height of C that reads B too seldom to pack it.
	fewRows = 3 * tileRows
	// smallOperandBytes is the span of memory that is read as quickly in place as packed.
	smallOperandBytes = 32 << 10
	// cachedBytes is about the size of L2. Lines that are a multiple of aliasedStride apart share a few of its sets.
	cachedBytes, aliasedStride = 1 << 20, 1 << 10
)

// blockCols returns the widest block of B. CPUs with wide tiles have a large L2.
func (k *microKernels[T]) blockCols() int {
	if k.tileLines > 1 {
		return 192
	}
	return singleBlockCols
}

// Gemm sets C = alpha·A·B + beta·C. C is not read when beta is 0.
func Gemm[T Float](team *Team, alpha T, a, b Matrix[T], beta T, c Matrix[T]) {
	GemmTriangle(team, Whole, alpha, a, b, beta, c)
}

// Syrk sets one triangle of C to alpha·A·Aᵀ + beta·C.
func Syrk[T Float](team *Team, part Triangle, alpha T, a Matrix[T], beta T, c Matrix[T]) {
	GemmTriangle(team, part, alpha, a, a.T(), beta, c)
}

// GemmTriangle is Gemm on one part of C; the rest is neither read nor written.
// The shapes alone decide how a sum is split, so the threads do not change the result.
func GemmTriangle[T Float](team *Team, part Triangle, alpha T, a, b Matrix[T], beta T, c Matrix[T]) {
	if c.Rows == 0 || c.Cols == 0 {
		return
	}
	if c.ColStride != 1 {
		part, a, b, c = part.T(), b.T(), a.T(), c.T()
	}
	if a.Cols == 0 || alpha == 0 {
		Scale(c, part, beta)
		return
	}
	p := product[T]{micro: microFor[T](), part: part, alpha: alpha, beta: beta, a: a, b: b, c: c}
	p.plan()
	if p.method == byRuns {
		runProduct[T, T]{p.micro, &p.micro.run, a, b, c}.compute(team)
		return
	}
	team = team.forWork(max(c.Rows, tileRows) * max(c.Cols, 2*tileCols[T]()) * a.Cols)
	if pieces := p.innerPieces(); pieces > 0 {
		p.sumOfPieces(team, pieces)
		return
	}
	p.share(team)
}

// A product is one call of GemmTriangle, or a block of one.
type product[T Float] struct {
	micro       *microKernels[T]
	part        Triangle
	diagonal    int // the column at which the diagonal crosses row 0
	depth       int // of a block of the inner dimension
	alpha, beta T
	a, b, c     Matrix[T]
	method      method
	// roomy says that C is scratch, in which a tile may run past the last column and across the diagonal.
	roomy bool
	// ahead is memory that the next block of the inner dimension will read, and that no tile has prefetched yet.
	ahead []T
}

func (p product[T]) block(i, j, rows, cols int) product[T] {
	p.diagonal += i - j
	p.a = p.a.Block(i, 0, rows, p.a.Cols)
	p.b = p.b.Block(0, j, p.b.Rows, cols)
	p.c = p.c.Block(i, j, rows, cols)
	return p
}

// terms returns the product of n terms of each sum, from term q on.
func (p product[T]) terms(q, n int) product[T] {
	p.a = p.a.Block(0, q, p.a.Rows, n)
	p.b = p.b.Block(q, 0, n, p.b.Cols)
	return p
}

// columns returns the range of columns in which rows [lo, hi) meet the part.
func (p *product[T]) columns(lo, hi int) (first, last int) {
	first, _ = p.part.span(p.diagonal+lo, p.c.Cols)
	_, last = p.part.span(p.diagonal+hi-1, p.c.Cols)
	return first, last
}

// share divides the product among the team.
func (p *product[T]) share(team *Team) {
	threads, c := team.Size(), p.c
	switch {
	case p.method == byVector:
		p.matrixVector(team)
	case p.method == byAxpys:
		p.addRows(team)
	case p.method == byCombinations:
		p.combineRows(team)
	case p.method == byShortRows:
		p.runDownRows(team)
	case p.method == byBands:
		p.sumInBands(team)
	case p.method == byStack:
		p.stackTiles(team)
	case p.method == byDots:
		p.dotProducts(team)
	case threads == 1 || min(c.Rows, c.Cols) > 3*p.micro.blockCols()*threads:
		p.run(team)
	case p.part != Whole && c.Rows == c.Cols:
		p.shareTriangle(team)
	// A narrow product is cut along its long side into pieces that never wait for each other.
	case c.Rows >= c.Cols:
		whole := *p
		team.Ranges(c.Rows, pieceLength(c.Rows, threads, tileRows), func(lo, hi int) {
			part := whole.block(lo, 0, hi-lo, c.Cols)
			part.run(team.alone())
		})
	default:
		whole := *p
		team.Ranges(c.Cols, pieceLength(c.Cols, threads, p.micro.panelCols()), func(lo, hi int) {
			part := whole.block(0, lo, c.Rows, hi-lo)
			part.run(team.alone())
		})
	}
}

// shareTriangle cuts a triangle into bands of equal area. Each packs B for itself, so a thread gets only one.
func (p product[T]) shareTriangle(team *Team) {
	n, pieces := p.c.Rows, team.Size()
	edge := func(piece int) int { // of a lower triangle
		return min(roundUp(int(float64(n)*math.Sqrt(float64(piece)/float64(pieces))), tileRows), n)
	}
	team.For(pieces, func(piece int) {
		lo, hi := edge(piece), edge(piece+1)
		if p.part == Upper {
			lo, hi = n-hi, n-lo
		}
		if lo < hi {
			part := p.block(lo, 0, hi-lo, n)
			part.run(team.alone())
		}
	})
}

// pieceLength cuts n into a few pieces a thread, each a multiple of unit and,
// where n allows, long enough to pay for packing the other operand again.
func pieceLength(n, threads, unit int) int {
	perThread := min(max(n/(384*threads), 1), 4)
	return roundUp(ceilDiv(n, threads*perThread), unit)
}

// run walks over blocks of rows and of the inner dimension, in even steps.
func (p *product[T]) run(team *Team) {
	inner := p.a.Cols
	if p.c.Rows <= blockRows && inner <= p.depth && p.part == Whole {
		p.update(team)
		return
	}
	height := roundUp(ceilDiv(p.c.Rows, ceilDiv(p.c.Rows, blockRows)), tileRows)
	for i := 0; i < p.c.Rows; i += height {
		rows := min(height, p.c.Rows-i)
		first, last := p.columns(i, i+rows)
		band := p.block(i, first, rows, last-first)
		for q := 0; q < inner && first < last; q += p.depth {
			team.Check()
			step := band.terms(q, min(p.depth, inner-q))
			if team.Size() == 1 {
				step.ahead = band.denseRowsOfB(q+p.depth, p.depth)
			}
			step.update(team)
			band.beta = 1
		}
	}
}

// denseRowsOfB returns the memory of up to n rows from row q on, if it holds little else.
func (p *product[T]) denseRowsOfB(q, n int) []T {
	b := p.b
	if q >= b.Rows || b.ColStride != 1 || b.RowStride > 2*b.Cols {
		return nil
	}
	return b.Data[q*b.RowStride : min((q+n)*b.RowStride, len(b.Data))]
}

// update adds one block of the inner dimension. The threads share the panels of A,
// and each packs its own blocks of B.
func (p *product[T]) update(team *Team) {
	blocks := ceilDiv(p.c.Cols, p.micro.blockCols())
	a := panelsOfA(p.a)
	packs := p.paysToPackA(blocks)
	if packs && p.a.ColStride != 1 && p.c.Cols <= 4*tileCols[T]() {
		p.multiplyInBands()
		return
	}
	if packs {
		packed := NewScratch[T](packedASize(p.a.Rows, p.a.Cols))
		defer packed.Release()
		a = packA(team, packed.Data, p.a)
	}
	if blocks == 1 {
		p.multiply(a)
		return
	}
	p.multiplyBlocks(team, a, roundUp(ceilDiv(p.c.Cols, blocks), p.micro.panelCols()))
}

// multiplyBlocks hands out blocks of columns. The last ones are cut into bands of
// rows, so that the threads finish together.
func (p product[T]) multiplyBlocks(team *Team, a rowPanels[T], width int) {
	const bands = 4
	blocks := ceilDiv(p.c.Cols, width)
	uncut := max(blocks-team.Size()+1, 0)
	bandRows := roundUp(ceilDiv(p.c.Rows, bands), tileRows)
	team.For(uncut+(blocks-uncut)*bands, func(task int) {
		block, i, rows := task, 0, p.c.Rows
		if task >= uncut {
			block, i, rows = uncut+(task-uncut)/bands, (task-uncut)%bands*bandRows, bandRows
		}
		if i < p.c.Rows {
			j := block * width
			part := p.block(i, j, min(rows, p.c.Rows-i), min(width, p.c.Cols-j))
			part.multiply(a.from(i))
		}
	})
}

// paysToPackA reports whether A, which meets the given number of blocks of B, is read often enough.
func (p *product[T]) paysToPackA(blocks int) bool {
	if p.a.ColStride == 1 {
		const wideBlocks = 8 // wide tiles read a panel so seldom that it need not stay in L1
		return blocks > wideBlocks || blocks > 1 && p.micro.tileLines == 1
	}
	stride := p.a.ColStride * sizeOf[T]()
	if stride%aliasedStride == 0 || blocks > 3 {
		return p.a.Cols*stride > 2*smallOperandBytes && p.depth > 2*shallowDepth
	}
	room := cachedBytes
	if p.micro.tileLines == 1 && blocks > 1 { // CPUs with narrow tiles have a small L2, which a block of B shares
		room /= 4
	}
	return p.a.Cols*stride > room && p.depth > 2*shallowDepth
}

// readsBInPlace reports whether B is small or seldom read, and whole cache lines of it can be.
func (p *product[T]) readsBInPlace() bool {
	b := p.b
	span := (b.Rows-1)*b.RowStride + roundUp(b.Cols, tileCols[T]())
	if b.ColStride != 1 || span > len(b.Data) {
		return false
	}
	return span*sizeOf[T]() <= smallOperandBytes || p.c.Rows <= fewRows || b.RowStride <= p.micro.panelCols()
}

// multiply runs the micro-kernel over C.
func (p *product[T]) multiply(a rowPanels[T]) {
	b := columnPanels[T]{p.b.Data, p.micro.panelCols(), p.b.RowStride}
	packedSize := 0
	if !p.readsBInPlace() {
		packedSize = roundUp(p.b.Cols, p.micro.packedBWidth(p.b.Cols)) * p.b.Rows
	}
	scratch := NewScratch[T](packedSize + tileRows*p.micro.panelCols())
	defer scratch.Release()
	if packedSize > 0 {
		b = p.micro.packB(scratch.Data, p.b)
	}
	for i := 0; i < p.c.Rows; i += tileRows {
		p.rowOfTiles(i, a.from(i), b, scratch.Data[packedSize:])
	}
}

// rowOfTiles multiplies the first panel of a by b, into C from row i.
func (p *product[T]) rowOfTiles(i int, a rowPanels[T], b columnPanels[T], spare []T) {
	line, width, depth := tileCols[T](), p.micro.panelCols(), p.b.Rows
	rows := min(tileRows, p.c.Rows-i)
	first, last := p.columns(i, i+rows)
	// Columns [inFirst, inLast) lie in the part for all of the rows.
	inFirst, _ := p.part.span(p.diagonal+i+rows-1, p.c.Cols)
	_, inLast := p.part.span(p.diagonal+i, p.c.Cols)
	contiguous := p.part == Whole && p.c.RowStride == p.c.Cols && p.c.Cols <= width
	spareStride := width
	if contiguous {
		spareStride = p.c.Cols
	}
	for t, panel := 0, first/width; panel*width < last; t, panel = t+1, panel+1 {
		j := panel * width
		lines := min(p.micro.tileLines, ceilDiv(last-j, line))
		tile, left, right := p.micro.tile[lines-1], &a.data[0], &b.data[panel*b.panelStride]
		next := a.upcoming(t, depth)
		if len(p.ahead) > 0 {
			next, p.ahead = &p.ahead[0], p.ahead[min(depth/4*line, len(p.ahead)):]
		}
		// What overhangs the end of a contiguous row is overwritten by the rows below.
		overhangs := contiguous && p.beta == 0 && lines*line <= (p.c.Rows-i-rows+1)*p.c.Cols
		if p.roomy || overhangs || j >= inFirst && j+lines*line <= inLast {
			out, stride := &p.c.Data[i*p.c.RowStride+j], p.c.RowStride
			tile(rows, depth, left, a.rowStride, a.colStride, right, b.rowStride, out, stride, p.alpha, p.beta, next)
			continue
		}
		tile(rows, depth, left, a.rowStride, a.colStride, right, b.rowStride, &spare[0], spareStride, p.alpha, 0, next)
		p.merge(RowMajor(spare, rows, min(lines*line, p.c.Cols-j), spareStride), 1, i, j)
	}
}

// upcoming spreads the prefetch of the next panel over the first tiles of this one: a row each.
func (p *rowPanels[T]) upcoming(tile, depth int) *T {
	step := depth
	if p.colStride == 1 {
		step = p.rowStride
	}
	return &p.data[min(p.panelStride+min(tile, tileRows-1)*step, len(p.data)-1)]
}

// merge sets the block of C at (i, j) to alpha·sums + beta·C, where it lies in the part.
func (p *product[T]) merge(sums Matrix[T], alpha T, i, j int) {
	if p.part == Whole && sums.RowStride == sums.Cols && p.c.RowStride == sums.Cols {
		// As one long row: a short one would wait for the partial store of the one above.
		p.mergeRows(1, sums.Rows*sums.Cols, &sums.Data[0], 0, p.c.At(i, j), alpha)
		return
	}
	rows := 1
	if p.part == Whole {
		rows = sums.Rows
	}
	for r := 0; r < sums.Rows; r += rows {
		lo, hi := p.part.span(p.diagonal+i+r-j, sums.Cols)
		if lo < hi {
			p.mergeRows(rows, hi-lo, sums.At(r, lo), sums.RowStride, p.c.At(i+r, j+lo), alpha)
		}
	}
}

// mergeTransposed sets the whole of C to alpha·sumsᵀ + beta·C.
func (p *product[T]) mergeTransposed(team *Team, sums Matrix[T]) {
	room := NewScratch[T](sums.Cols * sums.Rows)
	defer room.Release()
	transposed := RowMajor(room.Data, sums.Cols, sums.Rows, sums.Rows)
	Copy(team, transposed, sums.T())
	p.merge(transposed, p.alpha, 0, 0)
}

func (p *product[T]) mergeRows(rows, cols int, from *T, fromStride int, to *T, alpha T) {
	if p.beta == 0 {
		p.micro.block.scale(rows, cols, from, fromStride, to, p.c.RowStride, alpha)
	} else {
		p.micro.block.combine(rows, cols, from, fromStride, to, p.c.RowStride, alpha, p.beta)
	}
}
