package kernels

// reduceSymmetricToBand reduces the column-major A, which is zero above its diagonal, to the band
// diag(I, Q)ᵀ·A·diag(I, Q), all in matrix products. q.v is A without its first b.width rows and last b.width columns.
//
// Each step clears a panel of columns by I − V·T·Vᵀ from both sides. What remains of A then loses V·Wᵀ + W·Vᵀ, where
//
//	W = Y − ½V·(TᵀVᵀY), and Y = A·V·T
func reduceSymmetricToBand[T Float](team *Team, a Matrix[T], q Reflectors[T], b band[T]) {
	n, width, lower := a.Rows, b.width, b.entries.T()
	vwv, vwvScratch := scratchColumns[T](n, 3*width)
	defer vwvScratch.Release()
	triangle, triangleScratch := scratchColumns[T](width, width)
	defer triangleScratch.Release()
	for j := 0; j < n; j += width {
		next := min(j+width, n)
		Copy(nil, lower.Block(j, j, next-j, next-j), a.Block(j, j, next-j, next-j))
		if next == n {
			break
		}
		Fill(nil, a.Block(j, j, width, width), Whole, 0)

		// The last panel may have fewer rows than columns.
		rows, count := n-next, min(width, n-next)
		panel, t, settled := q.block(j, count), triangle.Block(0, 0, count, count), lower.Block(next, j, count, width)
		panel.factor(team, settled.Block(0, 0, count, count), t)
		panel.finishRows(team, t, a.Block(next, j+count, rows, width-count), settled.from(0, count))

		rest := a.from(next, next)
		vw, wv := vwv.Block(0, 0, rows, 2*count), vwv.Block(0, count, rows, 2*count)
		Copy(team, vw.Block(0, 0, rows, count), panel.v)
		Copy(team, wv.from(0, count), panel.v)
		twoSidedWeights(team, rest, panel.v, t, vw.from(0, count))
		GemmTriangle(team, Lower, -1, vw, wv.T(), 1, rest)
	}
	b.mirror()
}

// twoSidedWeights sets W.
func twoSidedWeights[T Float](team *Team, a, v, t, w Matrix[T]) {
	vt, vtScratch := ScratchMatrix[T](v.Rows, v.Cols)
	defer vtScratch.Release()
	y, yScratch := ScratchMatrix[T](v.Rows, v.Cols)
	defer yScratch.Release()
	overlap, overlapScratch := ScratchMatrix[T](v.Cols, v.Cols)
	defer overlapScratch.Release()
	Gemm(team, 1, v, t, 0, vt)
	multiplySymmetric(team, a.T(), vt, y)
	Gemm(team, 1, vt.T(), y, 0, overlap)
	Copy(team, w, y)
	Gemm(team, -0.5, v, overlap, 1, w)
}

// multiplySymmetric sets Y = (U + Uᵀ − diag U)·X, for a U that is zero below its diagonal. All three are row-major.
func multiplySymmetric[T Float](team *Team, u, x, y Matrix[T]) {
	n, micro := u.Rows, microFor[T]()
	tasks := roundUp(ceilDiv(n, tuning.symmetricRows), 2)
	team.forWork(n*n*x.Cols).Ranges(n, roundUp(ceilDiv(n, tasks), tileRows), func(lo, hi int) {
		part := y.Block(lo, 0, hi-lo, y.Cols)
		Gemm(team.alone(), 1, u.Block(lo, lo, hi-lo, n-lo), x.from(lo, 0), 0, part)
		Gemm(team.alone(), 1, u.Block(0, lo, hi, hi-lo).T(), x.Block(0, 0, hi, x.Cols), 1, part)
		for i := lo; i < hi; i++ {
			micro.axpy(-*u.At(i, i), x.Row(i), y.Row(i))
		}
	})
}

// mirror copies the band above the diagonal to below it.
func (b band[T]) mirror() {
	for i := range b.entries.Rows {
		b.mirrorColumn(max(i-b.width, 0), i)
	}
}

// mirrorColumn does so for column j, from the given row down.
func (b band[T]) mirrorColumn(top, j int) {
	a := b.entries
	copyStrided(j-top, a.Data[j*a.RowStride+top:], 1, a.Data[top*a.RowStride+j:], a.RowStride)
}

// symmetricStep is step for a symmetric band, which has the same reflector on both sides. Below the diagonal,
// only the square on the reflector's indices is kept. That loses u·wᵀ + w·uᵀ, where w = p − ½τ(pᵀu)·u and p = τ·A·u.
func (c *chase[T]) symmetricStep(sweep, start int, scratch []T) {
	a, micro := c.entries, c.micro
	length := min(c.width, a.Rows-start)
	c.mirrorColumn(start, start+length-1) // which the sweep before had beside its square

	top := max(start-c.width, sweep)
	u := a.Data[top*a.RowStride+start:][:length]
	beta, tau := micro.reflector(u)
	above := start - top - 1
	below, beside := a.Block(top+1, start, above+length, length), a.Block(start, start, length, min(2*c.width, a.Rows-start))

	// The products for the rows above the square and for the columns after it lie on either side of w.
	products := scratch[:above+beside.Cols]
	w := products[above:][:length]
	clear(products)
	micro.addProduct(tau, below, u, products)
	micro.addRows(tau, beside.from(0, length), u, products[above+length:])
	micro.axpy(-tau/2*micro.dot(w, u), u, w)
	micro.addOuter(-1, products, u, below)
	micro.addOuter(-1, u, products[above:], beside)

	c.right.record(sweep, start, u, tau)
	clear(u)
	u[0] = beta
}
