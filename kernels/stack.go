package kernels

// A long, narrow C with short sums is written by one call of a micro-kernel, tile below tile. Each row is
// stored as whole cache lines, and what runs past its end is overwritten by the rows below.

// stackTiles is the product for a small B and an A that lies by columns.
func (p *product[T]) stackTiles(team *Team) {
	const taskEntries, fewestTaskRows = 1 << 14, 384
	width := roundUp(p.c.Cols, tileCols[T]())
	scratch := NewScratch[T](p.b.Rows * width)
	defer scratch.Release()
	clear(scratch.Data)
	a, c := p.a, p.c
	b := RowMajor(scratch.Data, p.b.Rows, p.b.Cols, width) // alpha·B, in whole lines
	Copy(nil, b, p.b)
	p.micro.scale(p.alpha, b.Data)
	if team.Size() == 1 {
		p.micro.updateByStack(a, b, p.beta, c)
		return
	}
	micro, beta := p.micro, p.beta
	taskRows := max(taskEntries/(a.Cols+c.Cols), fewestTaskRows)
	team.Ranges(c.Rows, roundUp(taskRows, 8*tileRows), func(lo, hi int) {
		micro.updateByStack(a.Block(lo, 0, hi-lo, a.Cols), b, beta, c.Block(lo, 0, hi-lo, c.Cols))
	})
}

// updateByStack sets C = A·B + beta·C. A stack only overwrites, so for a sum it goes through L1.
func (k *microKernels[T]) updateByStack(a, b Matrix[T], beta T, c Matrix[T]) {
	if beta == 0 {
		k.stack(a, b, c)
		return
	}
	height := roundUp(bandBytes/(c.Cols*sizeOf[T]()), tileRows)
	scratch := NewScratch[T](height * c.Cols)
	defer scratch.Release()
	for i := 0; i < c.Rows; i += height {
		band := RowMajor(scratch.Data, min(height, c.Rows-i), c.Cols, c.Cols)
		k.stack(a.Block(i, 0, band.Rows, a.Cols), b, band)
		k.block.combine(1, band.Rows*band.Cols, &band.Data[0], 0, c.At(i, 0), 0, 1, beta)
	}
}

// stack sets C = A·B. The last rows are written exactly, since none below may be overwritten.
func (k *microKernels[T]) stack(a, b, c Matrix[T]) {
	overhang := ceilDiv(b.RowStride, c.Cols) - 1 // the rows that one row's lines run into
	tiles := max(c.Rows-overhang, 0) / tileRows
	k.crossStack[b.RowStride/tileCols[T]()-1](tiles, a.Cols, &a.Data[0], a.ColStride, &b.Data[0], b.RowStride,
		&c.Data[0], c.RowStride)
	if done := tiles * tileRows; done < c.Rows {
		k.shortRows(c.Rows-done, c.Cols, a.Cols, a.At(done, 0), 1, a.ColStride, &b.Data[0], b.RowStride,
			c.At(done, 0), c.RowStride, 1, 0)
	}
}
