package kernels

// addRows is the product for a row-major B and a C of few rows, which may lie either way.
// It reads B in the order of memory, which tiles do not.
func (p product[T]) addRows(team *Team) {
	const mostBytes = 32 << 10 // of a block of C, for its sums to stay in L1
	c := p.c
	blocks := roundUp(ceilDiv(c.Rows*c.Cols*sizeOf[T](), mostBytes), team.Size())
	team.Ranges(c.Cols, roundUp(ceilDiv(c.Cols, blocks), tileCols[T]()), func(lo, hi int) {
		block := p.block(0, lo, c.Rows, hi-lo)
		room, scratch := ScratchMatrix[T](2*c.Rows, hi-lo)
		defer scratch.Release()
		total, recent := room.Block(0, 0, c.Rows, hi-lo), room.Block(c.Rows, 0, c.Rows, hi-lo)
		clear(room.Data)
		for q, sums := 0, total; q < p.a.Cols; q, sums = q+p.depth, recent {
			step := block.terms(q, min(p.depth, p.a.Cols-q))
			p.micro.addWeightedRows(step.a.T(), step.b, sums)
			if q > 0 {
				moveSums(recent, total)
			}
		}
		if c.ColStride == 1 {
			block.merge(total, p.alpha, 0, 0)
			return
		}
		block.transpose()
		block.mergeTransposed(nil, total)
	})
}

// moveSums adds recent to total, and clears it. Rounding errors grow more slowly in sums of sums.
func moveSums[T Float](recent, total Matrix[T]) {
	for i := range recent.Rows {
		Axpy(1, recent.Row(i), total.Row(i))
		clear(recent.Row(i))
	}
}

// addWeightedRows adds XᵀA to a C of few rows. A and C lie by rows.
func (k *microKernels[T]) addWeightedRows(x, a, c Matrix[T]) {
	height := ceilDiv(c.Rows, ceilDiv(c.Rows, mostAxpyRows))
	depth := a.Rows
	if height < c.Rows { // these rows of A are read again, from cache
		depth = 8
	}
	for q := 0; q < a.Rows; q += depth {
		for i := 0; i < c.Rows; i += height {
			tile := k.axpyTile[min(height, c.Rows-i)-1]
			tile(min(depth, a.Rows-q), a.Cols, a.At(q, 0), a.RowStride,
				x.At(q, i), x.RowStride, x.ColStride, c.At(i, 0), c.RowStride)
		}
	}
}

// addDots adds alpha·A·X to a C of few columns. A lies by rows, and X by columns.
func (k *microKernels[T]) addDots(alpha T, a, x, c Matrix[T]) {
	width := ceilDiv(c.Cols, ceilDiv(c.Cols, k.dotCols))
	for j := 0; j < c.Cols; j += width {
		tile := k.dotTile[min(width, c.Cols-j)-1]
		tile(a.Rows, a.Cols, &a.Data[0], a.RowStride, x.At(0, j), x.ColStride, alpha, c.At(0, j), c.RowStride, c.ColStride)
	}
}
