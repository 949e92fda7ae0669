package kernels

// A wide product with short sums spends its time in writing C. So one call of a micro-kernel writes a
// whole run of tiles, and prefetches the memory of those to come. The last tile of a row is moved
// left until it ends with C, and writes some entries a second time.

const (
	// longestRunSum is the inner dimension up to which that is quicker than a call for each tile.
	longestRunSum = 64
	runBlockBytes = cachedBytes / 4 // of B
)

// suitsRuns reports whether the product is such, and a plain one.
func (p *product[T]) suitsRuns() bool {
	plain := p.part == Whole && p.alpha == 1 && p.beta == 0
	emptyTiles := p.c.Rows <= mostAxpyRows && p.a.Cols > shallowDepth
	return plain && !emptyTiles && p.micro.fitsRuns(p.a.Cols, p.c.Cols) && !p.suitsDots()
}

func (k *microKernels[T]) fitsRuns(inner, cols int) bool {
	return inner <= longestRunSum && cols > k.panelCols()
}

// A runProduct is C = A·B, for a row-major C that may be of a narrower precision.
type runProduct[T, C Float] struct {
	micro *microKernels[T]
	run   *[mostTileLines]runKernel[T, C]
	a, b  Matrix[T]
	c     Matrix[C]
}

func (p runProduct[T, C]) compute(team *Team) {
	const storingCost = 12 // of an entry, in multiply-adds
	team = team.forWork(p.c.Rows * p.c.Cols * (p.a.Cols + storingCost))
	if team.Size() == 1 {
		p.inBlocks(team)
		return
	}
	p.share(team)
}

// share gives each thread whole rows of C, or whole columns if there are few rows.
func (p runProduct[T, C]) share(team *Team) {
	rows, cols, threads := p.c.Rows, p.c.Cols, team.Size()
	columnPieces := min(threads, cols/(4*p.micro.panelCols()))
	if rows >= 8*tileRows*threads || columnPieces < 2 {
		team.Ranges(rows, pieceLength(rows, threads, tileRows), func(lo, hi int) {
			part := p.block(lo, 0, hi-lo, cols)
			part.inBlocks(team)
		})
		return
	}
	team.For(columnPieces, func(piece int) {
		lo, hi := piece*cols/columnPieces, (piece+1)*cols/columnPieces
		part := p.block(0, lo, rows, hi-lo)
		part.inBlocks(team)
	})
}

func (p runProduct[T, C]) block(i, j, rows, cols int) runProduct[T, C] {
	p.a = p.a.Block(i, 0, rows, p.a.Cols)
	p.b = p.b.Block(0, j, p.b.Rows, cols)
	p.c = p.c.Block(i, j, rows, cols)
	return p
}

// inBlocks cuts B into even blocks of columns, which stay in cache.
func (p *runProduct[T, C]) inBlocks(team *Team) {
	cols := p.c.Cols
	blocks := ceilDiv(p.b.Rows*cols*sizeOf[T](), runBlockBytes)
	if blocks == 1 {
		p.multiply(team)
		return
	}
	for i := range blocks {
		lo, hi := i*cols/blocks, (i+1)*cols/blocks
		part := p.block(0, lo, p.c.Rows, hi-lo)
		part.multiply(team)
	}
}

func (p *runProduct[T, C]) multiply(team *Team) {
	const rowsPerCheck = 512 * tileRows
	a, c, depth := p.a, p.c, p.a.Cols
	line, width := tileCols[T](), p.micro.panelCols()
	tiles, lastLines := c.Cols/width, ceilDiv(c.Cols%width, line)
	lastStart := c.Cols - lastLines*line

	scratch := NewScratch[T]((tiles + 1) * width * depth)
	defer scratch.Release()
	body := p.panelsOfB(scratch.Data, 0, tiles*width)
	last := p.panelsOfB(scratch.Data[tiles*width*depth:], lastStart, c.Cols)
	ahead := p.bytesAhead()
	for i := 0; i < c.Rows; i += tileRows {
		if i%rowsPerCheck == 0 {
			team.Check()
		}
		rows, left := min(tileRows, c.Rows-i), a.At(i, 0)
		p.run[p.micro.tileLines-1](tiles, rows, depth, left, a.RowStride, a.ColStride,
			&body.data[0], body.rowStride, body.panelStride, c.At(i, 0), c.RowStride, ahead)
		if lastLines > 0 {
			p.run[lastLines-1](1, rows, depth, left, a.RowStride, a.ColStride,
				&last.data[0], last.rowStride, 0, c.At(i, lastStart), c.RowStride, ahead)
		}
	}
}

// panelsOfB returns the columns [lo, hi) of B, which it packs into room unless they are seldom read.
func (p *runProduct[T, C]) panelsOfB(room []T, lo, hi int) columnPanels[T] {
	b := p.b.Block(0, lo, p.b.Rows, hi-lo)
	if b.ColStride == 1 && p.c.Rows <= fewRows || lo == hi {
		return columnPanels[T]{b.Data, p.micro.panelCols(), b.RowStride}
	}
	return p.micro.packB(room, b)
}

// bytesAhead returns how far beyond each store to prefetch: in the next run, or further along a long one.
func (p *runProduct[T, C]) bytesAhead() int {
	const longRowBytes, alongRow = 4 << 10, 1 << 10
	if p.c.Cols*sizeOf[C]() > longRowBytes {
		return alongRow
	}
	return tileRows * p.c.RowStride * sizeOf[C]()
}
