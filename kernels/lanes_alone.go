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

// largestAlone returns the first entry of the greatest magnitude.
func (x laneVector[T]) largestAlone() (largest T) {
	var most uint64
	for i := range x.length {
		entry := x.data[x.origin+i*x.stride]
		if size := magnitudeBits(entry); size > most {
			largest, most = entry, size
		}
	}
	return largest
}

// addProductAlone is addProduct for a column-major A.
func (g *group[T]) addProductAlone(alpha T, a laneMatrix[T], x, y laneVector[T]) {
	if y.stride == 1 {
		g.micro.shortRows(1, a.rows, a.cols, &x.data[x.origin], 0, x.stride, &a.data[a.origin], a.colStride,
			&y.data[y.origin], 0, alpha, 1)
		return
	}
	sums := g.copies[:a.rows]
	g.micro.shortRows(1, a.rows, a.cols, &x.data[x.origin], 0, x.stride, &a.data[a.origin], a.colStride, &sums[0], 0, alpha, 0)
	for i, sum := range sums {
		y.data[y.origin+i*y.stride] += sum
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
	for j := range x.cols {
		column := x.entry(0, j)[:x.rows]
		g.substituteDown(factors.data[factors.origin:], factors.colStride, column)
		g.substituteUp(factors.data[factors.origin:], factors.colStride, column)
	}
}

// aloneBlock is how many unknowns are found singly, before a vector kernel takes them from all that remain.
const aloneBlock = 8

// substituteDown overwrites x with L⁻¹x. Entry (i, j) of L is l[i + j·stride].
func (g *group[T]) substituteDown(l []T, stride int, x []T) {
	for lo := 0; lo < len(x); lo += aloneBlock {
		hi := min(lo+aloneBlock, len(x))
		g.lanes.substitute(1, hi-lo, &l[lo+lo*stride], 1, stride, &x[lo], 1)
		if hi < len(x) {
			g.micro.axpys(hi-lo, len(x)-hi, &l[hi+lo*stride], stride, &x[lo], -1, &x[hi])
		}
	}
}

// substituteUp overwrites x with U⁻¹x. It takes U's columns from the last to the first, as the lanes do.
func (g *group[T]) substituteUp(u []T, stride int, x []T) {
	for last := len(x) - 1; last >= 0; last -= aloneBlock {
		found := g.copies[:min(aloneBlock, last+1)]
		g.lanes.substitute(1, len(found), &u[last+last*stride], -1, -stride, &x[last], -1)
		for i := range found {
			found[i] = x[last-i]
		}
		if above := last + 1 - len(found); above > 0 {
			g.micro.axpys(len(found), above, &u[last*stride], -stride, &found[0], -1, &x[0])
		}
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
	last := x.rows - 1
	// find takes from row j of X those that are known, by the given weights, and divides it by its pivot.
	find := func(j int, known laneMatrix[T], weights laneVector[T]) {
		unknowns := x.entry(j, 0)[:x.cols]
		if weights.length > 0 {
			factors := weights.contiguous(g.copies)
			g.micro.axpys(len(factors), x.cols, &known.data[known.origin], known.rowStride, &factors[0], -1, &unknowns[0])
		}
		g.micro.scale(l.data[l.index(j, j)], unknowns)
	}
	for j := range x.rows {
		find(j, x, l.row(j).slice(0, j))
	}
	upwards, u := x, l.t().reversed()
	upwards.origin, upwards.rowStride = x.index(last, 0), -x.rowStride
	for j := range x.rows {
		find(last-j, upwards, u.row(j).slice(0, j))
	}
}
