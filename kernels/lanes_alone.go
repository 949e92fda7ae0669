package kernels

// A matrix that is alone in its group is an ordinary one. Where its entries are independent, vectors can
// run along them. These do so with the lane kernels' arithmetic, so the bits are those of any lane.

// longestAlone bounds the vectors that are copied, and shortestAlone is the length from which that pays.
const shortestAlone, longestAlone = 8, 512

// runsAlong reports whether n entries of a matrix that is alone are worth a vector kernel, beside so many others.
func (g *group[T]) runsAlong(n, stride, others int) bool {
	return g.copies != nil && stride == 1 && n >= shortestAlone && n*others >= 8*shortestAlone && max(n, others) <= longestAlone
}

// contiguous returns the entries of x, which it copies to room if they lie apart.
func (x laneVector[T]) contiguous(room []T) []T {
	if x.stride == 1 {
		return x.data[x.origin:][:x.length]
	}
	for i := range room[:x.length] {
		room[i] = x.data[x.origin+i*x.stride]
	}
	return room[:x.length]
}

// addProductAlone is addProduct for a column-major A.
func (g *group[T]) addProductAlone(alpha T, a laneMatrix[T], x, y laneVector[T]) {
	factors, sums := x.slice(0, a.cols).contiguous(g.copies), g.copies[longestAlone:][:a.rows]
	clear(sums)
	g.micro.axpys(a.cols, a.rows, &a.data[a.origin], a.colStride, &factors[0], 1, &sums[0])
	if y.stride == 1 {
		g.micro.axpy(alpha, sums, y.data[y.origin:][:a.rows])
		return
	}
	for i, sum := range sums {
		y.data[y.origin+i*y.stride] += alpha * sum
	}
}

// subtractOuterAlone is subtractOuter for a row-major A.
func (g *group[T]) subtractOuterAlone(x, y laneVector[T], a laneMatrix[T]) {
	left, right := x.slice(0, a.rows).contiguous(g.copies), y.slice(0, a.cols).contiguous(g.copies[longestAlone:])
	g.micro.ger(a.rows, a.cols, &a.data[a.origin], a.rowStride, &left[0], -1, &right[0])
}

// solveGramAlone is solveLower and then solveUpper on all columns of the column-major X. The column-major
// factors hold L and Lᵀ.
func (g *group[T]) solveGramAlone(factors, x laneMatrix[T]) {
	n, unknowns := x.rows, g.copies[:x.cols]
	// eliminate finds row j of X, and takes it from so many rows from first on.
	eliminate := func(j, first, count int) {
		reciprocal := factors.data[factors.index(j, j)]
		for k := range unknowns {
			entry := &x.data[x.index(j, k)]
			*entry *= reciprocal
			unknowns[k] = *entry
		}
		if count > 0 {
			rest, column := &x.data[x.index(first, 0)], &factors.data[factors.index(first, j)]
			g.micro.ger(x.cols, count, rest, x.colStride, &unknowns[0], -1, column)
		}
	}
	for j := range n {
		eliminate(j, j+1, n-j-1)
	}
	for j := n - 1; j >= 0; j-- {
		eliminate(j, 0, j)
	}
}

// addProductsAlone is addProducts for a B and a C that lie by rows.
func (g *group[T]) addProductsAlone(alpha T, a, b, c laneMatrix[T]) {
	for i := range c.rows {
		g.addProductAlone(alpha, b.t(), a.row(i), c.row(i))
	}
}

// solveGramByRows is solveGramAlone for an X that lies by rows, and L alone.
func (g *group[T]) solveGramByRows(l, x laneMatrix[T]) {
	n := x.rows
	// eliminate finds row j of X, and takes it from the rows from first on, by the given weights.
	eliminate := func(j, first int, weights laneVector[T]) {
		unknowns := x.entry(j, 0)[:x.cols]
		g.micro.scale(l.data[l.index(j, j)], unknowns)
		if weights.length > 0 {
			factors := weights.contiguous(g.copies)
			g.micro.ger(len(factors), x.cols, &x.data[x.index(first, 0)], x.rowStride, &factors[0], -1, &unknowns[0])
		}
	}
	for j := range n {
		eliminate(j, j+1, l.column(j+1, j))
	}
	for j := n - 1; j >= 0; j-- {
		eliminate(j, 0, l.row(j).slice(0, j))
	}
}
