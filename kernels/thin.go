package kernels

// Products with a thin side wait for memory, not arithmetic. They read their large
// operand once, where it lies, in an order that the hardware can prefetch.

// sumOfPieces gives each piece of the sums a C of its own, and adds those in order.
func (p product[T]) sumOfPieces(team *Team, pieces int) {
	const shortRow = 64 // up to which a triangle is added fastest as one long row
	rows, cols, inner := p.c.Rows, p.c.Cols, p.a.Cols
	stride := PaddedStride[T](cols)
	if p.method == byVector {
		stride = cols
	}
	size := roundUp(rows*stride, tileCols[T]())
	scratch := NewScratch[T](pieces * size)
	defer scratch.Release()
	partial := func(piece int) Matrix[T] { return RowMajor(scratch.Data[piece*size:][:size], rows, cols, stride) }
	byRows := p.method == byTiles && p.part != Whole && cols > shortRow
	within := team
	if pieces >= team.Size() {
		within = team.alone()
	}
	team.For(pieces, func(piece int) {
		lo, hi := piece*inner/pieces, (piece+1)*inner/pieces
		part := p.terms(lo, hi-lo)
		part.alpha, part.beta, part.c, part.roomy = 1, 0, partial(piece), true
		if !byRows {
			clear(part.c.Data)
		}
		part.share(within)
	})
	if byRows {
		p.mergeByRows(team, pieces, partial)
		return
	}
	total := partial(0)
	for piece := 1; piece < pieces; piece++ {
		p.micro.axpy(1, partial(piece).Data, total.Data)
	}
	if p.c.ColStride != 1 {
		p.transpose()
		p.mergeTransposed(team, total)
		return
	}
	p.merge(total, p.alpha, 0, 0)
}

// mergeByRows adds up only the triangle of each piece, which is all that its tiles are sure to have written.
func (p product[T]) mergeByRows(team *Team, pieces int, partial func(piece int) Matrix[T]) {
	team.RowRanges(p.c.Rows, p.c.Cols*pieces, func(top, bottom int) {
		total := partial(0).Block(top, 0, bottom-top, p.c.Cols)
		for piece := 1; piece < pieces; piece++ {
			sums := partial(piece)
			for i := top; i < bottom; i++ {
				lo, hi := p.part.span(p.diagonal+i, p.c.Cols)
				p.micro.axpy(1, sums.Row(i)[lo:hi], total.Row(i - top)[lo:hi])
			}
		}
		p.merge(total, p.alpha, top, 0)
	})
}

// multiplyInBands is multiply for a column-major A that is used too little to repay packing. Its
// columns are too far apart to read in place, so long runs of them are copied side by side.
func (p *product[T]) multiplyInBands() {
	const bandBytes = 128 << 10
	height := roundUp(ceilDiv(bandBytes, p.a.Cols*sizeOf[T]()), 8*tileRows)
	room, scratch := scratchColumns[T](min(height, p.c.Rows), p.a.Cols)
	defer scratch.Release()
	for i := 0; i < p.c.Rows; i += height {
		band := p.block(i, 0, min(height, p.c.Rows-i), p.c.Cols)
		nearby := room.Block(0, 0, band.a.Rows, band.a.Cols)
		p.micro.copyInto(nearby.T(), band.a.T())
		band.multiply(panelsOfA(nearby))
	}
}

// dotBlockBytes is the size of a block of B, which stays in L2 while dot products run down A.
const dotBlockBytes = 256 << 10

// dotProducts is the product for a row-major A. C may have any strides.
func (p product[T]) dotProducts(team *Team) {
	const bandRows = 24
	if !p.roomy {
		Scale(p.c, Whole, p.beta)
	}
	for q := 0; q < p.a.Cols; q += p.depth {
		step := p.terms(q, min(p.depth, p.a.Cols-q))
		if step.b.RowStride == 1 {
			step.addBands(team, bandRows)
			continue
		}
		packed, scratch := scratchColumns[T](step.b.Rows, step.b.Cols)
		Copy(nil, packed, step.b)
		step.b = packed
		step.addBands(team, bandRows)
		scratch.Release()
	}
}

// addBands adds one block of the inner dimension, a band of A's rows at a time.
func (p product[T]) addBands(team *Team, bandRows int) {
	a, b, c := p.a, p.b, p.c
	width := ceilDiv(c.Cols, ceilDiv(c.Cols, p.micro.dotCols))
	length := roundUp(ceilDiv(c.Rows, 8*team.Size()), bandRows)
	team.Ranges(c.Rows, min(length, 64*bandRows), func(lo, hi int) {
		for i := lo; i < hi; i += bandRows {
			for j := 0; j < c.Cols; j += width {
				cols := min(width, c.Cols-j)
				top, _ := p.part.T().span(j, c.Rows)
				_, bottom := p.part.T().span(j+cols-1, c.Rows)
				top, bottom = max(top&^3, i), min(bottom, i+bandRows, hi)
				if top < bottom {
					p.micro.thin.dots[cols-1](bottom-top, a.Cols, a.At(top, 0), a.RowStride, b.At(0, j), b.ColStride,
						p.alpha, c.At(top, j), c.RowStride, c.ColStride)
				}
			}
		}
	})
}

// addCachedGram adds A·Aᵀ to at least the lower triangle of C, for a row-major A that needs no blocks.
func (k *microKernels[T]) addCachedGram(a, c *Matrix[T]) {
	n := a.Rows
	width := ceilDiv(n, ceilDiv(n, k.dotCols))
	for j := 0; j < n; j += width {
		top := j &^ 3
		k.thin.dots[min(width, n-j)-1](n-top, a.Cols, &a.Data[top*a.RowStride], a.RowStride, &a.Data[j*a.RowStride],
			a.RowStride, 1, &c.Data[top*c.RowStride+j], c.RowStride, 1)
	}
}

// addCachedDots adds A·Bᵀ to C, for a row-major A and B that need no blocks.
func (k *microKernels[T]) addCachedDots(a, b, c Matrix[T]) {
	if b.Rows > a.Rows { // the kernel prefetches the rows of A
		a, b, c = b, a, c.T()
	}
	width := ceilDiv(b.Rows, ceilDiv(b.Rows, k.dotCols))
	for j := 0; j < b.Rows; j += width {
		k.thin.dots[min(width, b.Rows-j)-1](a.Rows, a.Cols, &a.Data[0], a.RowStride, b.At(j, 0), b.RowStride,
			1, c.At(0, j), c.RowStride, c.ColStride)
	}
}

// combineRows is the product for a small A. Blocks of B and C that lie by columns are transposed in cache.
func (p product[T]) combineRows(team *Team) {
	const blockCols, taskCols = 256, 32 * 256
	rows, inner := p.a.Rows, p.a.Cols
	team.Ranges(p.c.Cols, taskCols, func(lo, hi int) {
		room, scratch := ScratchMatrix[T](2*rows+inner, blockCols)
		defer scratch.Release()
		weights := room.Block(rows+inner, 0, rows, inner)
		copyEntries(weights, p.a)
		for j := lo; j < hi; j += blockCols {
			cols := min(blockCols, hi-j)
			b, c := p.b.Block(0, j, inner, cols), p.c.Block(0, j, rows, cols)
			terms, sums := b, c
			if b.ColStride != 1 {
				terms = room.Block(rows, 0, inner, cols)
				copyBlock(p.micro, terms, b)
			}
			if c.ColStride != 1 {
				sums = room.Block(0, 0, rows, cols)
			}
			if c.ColStride != 1 && p.beta != 0 {
				copyBlock(p.micro, sums, c)
			}
			Scale(sums, Whole, p.beta)
			for i := range rows {
				p.micro.axpys(inner, cols, &terms.Data[0], terms.RowStride, weights.At(i, 0), p.alpha, sums.At(i, 0))
			}
			if c.ColStride != 1 {
				copyBlock(p.micro, c.T(), sums.T())
			}
		}
	})
}

// runDownRows is the product for a small B.
func (p *product[T]) runDownRows(team *Team) {
	a, b, c := p.a, p.b, p.c
	taskRows := min(4096, ceilDiv(entriesPerTask, c.Cols))
	if b.ColStride != 1 {
		byRows, scratch := ScratchMatrix[T](b.Rows, b.Cols)
		defer scratch.Release()
		Copy(nil, byRows, b)
		b = byRows
	}
	if c.Rows <= taskRows {
		p.micro.shortRows(c.Rows, c.Cols, a.Cols, &a.Data[0], a.RowStride, a.ColStride, &b.Data[0], b.RowStride,
			&c.Data[0], c.RowStride, p.alpha, p.beta)
		return
	}
	whole := *p
	whole.b = b
	team.Ranges(c.Rows, taskRows, func(lo, hi int) {
		band := whole.block(lo, 0, hi-lo, whole.c.Cols)
		band.runDownRows(nil)
	})
}

// matrixVector is the product for a C of one row or column.
func (p product[T]) matrixVector(team *Team) {
	a, x, y := p.a, p.b, p.c
	if y.Cols != 1 {
		a, x, y = p.b.T(), p.a.T(), p.c.T()
	}
	// Summing in blocks keeps the rounding errors of a long sum as small as in a tile.
	depth := blockDepthBytes / sizeOf[T]()
	if a.ColStride == 1 {
		depth *= 16
	}
	// Few terms are added straight into a long y.
	if x.Rows <= min(depth, y.Rows) && p.beta == 0 && x.RowStride == 1 && y.RowStride == 1 && y.Rows > tileCols[T]() {
		clear(y.column(0))
		Gemv(team, p.alpha, a, x.Data, y.Data)
		return
	}
	scratch := NewScratch[T](2*y.Rows + min(depth, x.Rows))
	defer scratch.Release()
	total, part, packed := scratch.Data[:y.Rows], scratch.Data[y.Rows:][:y.Rows], scratch.Data[2*y.Rows:]
	clear(total)
	for q := 0; q < x.Rows; q += depth {
		team.Check()
		n := min(depth, x.Rows-q)
		factors := x.Data[q*x.RowStride:]
		if a.ColStride != 1 && p.micro.hasMasks() && y.Rows <= tileCols[T]() { // the sums fit one register
			p.micro.shortRows(1, y.Rows, n, &factors[0], 0, x.RowStride, a.At(0, q), a.ColStride, &total[0], 0, p.alpha, 1)
			continue
		}
		if x.RowStride != 1 {
			copyEntries(RowMajor(packed, 1, n, n), x.Block(q, 0, n, 1).T())
			factors = packed
		}
		clear(part)
		Gemv(team, 1, a.Block(0, q, a.Rows, n), factors, part)
		p.micro.axpy(p.alpha, part, total)
	}
	if p.c.Rows == 1 || p.c.RowStride == 1 {
		p.c = RowMajor(y.Data, 1, y.Rows, y.Rows)
		p.merge(RowMajor(total, 1, y.Rows, y.Rows), 1, 0, 0)
		return
	}
	for i, sum := range total {
		entry := &y.Data[i*y.RowStride]
		if p.beta != 0 {
			sum += p.beta * *entry
		}
		*entry = sum
	}
}
