package kernels

// addRows is the product for a row-major B and a C of few rows, which may lie either way.
// It reads B in the order of memory, which tiles do not.
func (p product[T]) addRows(team *Team) {
	const mostBytes = 32 << 10 // of a block of C, for its sums to stay in L1
	c := p.c
	blocks := roundUp(ceilDiv(c.Rows*c.Cols*sizeOf[T](), mostBytes), team.Size())
	team.Ranges(c.Cols, roundUp(ceilDiv(c.Cols, blocks), tileCols[T]()), func(lo, hi int) {
		block := p.block(0, lo, c.Rows, hi-lo)
		total, scratch := ScratchMatrix[T](c.Rows, hi-lo)
		defer scratch.Release()
		clear(total.Data)
		addWeightedRowsInBlocks(block.a.T(), block.b, total)
		if c.ColStride == 1 {
			block.merge(total, p.alpha, 0, 0)
			return
		}
		block.transpose()
		block.mergeTransposed(nil, total)
	})
}

// addWeightedRowsInBlocks is addWeightedRows for many rows of A, whose sums it adds a block at a time.
func addWeightedRowsInBlocks[T, S Float](x Matrix[T], a Matrix[S], c Matrix[T]) {
	recent, scratch := ScratchMatrix[T](c.Rows, c.Cols)
	defer scratch.Release()
	clear(recent.Data)
	depth := roundUp(ceilDiv(a.Rows, ceilDiv(a.Rows, axpyDepth)), 4)
	for q := 0; q < a.Rows; q += depth {
		rows := min(depth, a.Rows-q)
		addWeightedRows(x.Block(q, 0, rows, x.Cols), a.Block(q, 0, rows, a.Cols), recent)
		moveSums(recent, c)
	}
}

// moveSums adds recent to total, and clears it. Rounding errors grow more slowly in sums of sums.
func moveSums[T Float](recent, total Matrix[T]) {
	for i := range recent.Rows {
		Axpy(1, recent.Row(i), total.Row(i))
		clear(recent.Row(i))
	}
}

// addWeightedRows adds XᵀA to a C of few rows. A and C lie by rows.
func addWeightedRows[T, S Float](x Matrix[T], a Matrix[S], c Matrix[T]) {
	height := ceilDiv(c.Rows, ceilDiv(c.Rows, mostAxpyRows))
	depth := a.Rows
	if height < c.Rows { // these rows of A are read again, from cache
		depth = 8
	}
	for q := 0; q < a.Rows; q += depth {
		for i := 0; i < c.Rows; i += height {
			tile := thinFor[T, S]().axpys[min(height, c.Rows-i)-1]
			tile(min(depth, a.Rows-q), a.Cols, a.At(q, 0), a.RowStride,
				x.At(q, i), x.RowStride, x.ColStride, c.At(i, 0), c.RowStride)
		}
	}
}

// addDots adds alpha·A·X to a C of few columns. A lies by rows, and X by columns.
func addDots[T, S Float](alpha T, a Matrix[S], x, c Matrix[T]) {
	width := ceilDiv(c.Cols, ceilDiv(c.Cols, microFor[T]().dotCols))
	for j := 0; j < c.Cols; j += width {
		tile := thinFor[T, S]().dots[min(width, c.Cols-j)-1]
		tile(a.Rows, a.Cols, &a.Data[0], a.RowStride, x.At(0, j), x.ColStride, alpha, c.At(0, j), c.RowStride, c.ColStride)
	}
}
