package kernels

import "math"

// Cholesky overwrites the lower triangle of the row-major A with L, where
// A = L·Lᵀ, and reports whether A is positive definite. If not, its diagonal starts with the pivots and then a zero.
func Cholesky[T Float](team *Team, a Matrix[T]) bool {
	n := a.Rows
	if n <= triangleLeaf {
		return choleskyLeaf(a)
	}
	h := splitPoint(n)
	l11, l21, a22 := a.Block(0, 0, h, h), a.Block(h, 0, n-h, h), a.from(h, h)
	if !Cholesky(team, l11) {
		return false
	}
	SolveTriangular(team, Lower, l11, l21.T())
	Syrk(team, Lower, -1, l21, 1, a22)
	return Cholesky(team, a22)
}

// choleskyLeaf works on a padded copy of Aᵀ, and finds U = Lᵀ a tile's rows at a time.
// Those are long enough to fill vectors, and need no packing.
func choleskyLeaf[T Float](a Matrix[T]) bool {
	micro, n, line := microFor[T](), a.Rows, tileCols[T]()
	u, scratch := ScratchMatrix[T](n, n)
	defer scratch.Release()
	clear(u.Data)
	micro.transposeTriangle(u, a, Lower)
	corner := new(choleskyCorner[T])
	for i := 0; i < n; i += tileRows {
		rows, first := min(tileRows, n-i), i/line*line
		for j := first; j < n && i > 0; j += micro.panelCols() {
			tile, above := micro.tile[min(micro.tileLines, ceilDiv(n-j, line))-1], u.At(0, i)
			tile(rows, i, above, 1, u.RowStride, u.At(0, j), u.RowStride, u.At(i, j), u.RowStride, -1, 1, above)
		}
		*corner = choleskyCorner[T]{}
		if !corner.factor(u.Block(i, i, rows, rows)) {
			copyStrided(i, a.Data, a.RowStride+1, u.Data, u.RowStride+1)
			copyStrided(rows, a.Data[i*(a.RowStride+1):], a.RowStride+1, corner.diagonal[:], 1)
			return false
		}
		micro.substitute(rows, &corner.columns[0][0], u.At(i, first), u.RowStride, ceilDiv(n-first, line))
		for r := range rows {
			row := u.Row(i + r)
			clear(row[first : i+r])
			copy(row[i+r:i+rows], corner.columns[r][r:])
			row[i+r] = corner.diagonal[r]
		}
	}
	micro.transposeTriangle(a, u, Upper)
	return true
}

// A choleskyCorner is a block of L's diagonal, as the substitute micro-kernel takes it.
type choleskyCorner[T Float] struct {
	columns  [tileRows][tileRows]T // with reciprocals on the diagonal
	diagonal [tileRows]T
}

// factor takes the upper triangle of a row-major block, and reports whether that is positive definite.
func (c *choleskyCorner[T]) factor(block Matrix[T]) bool {
	n := block.Rows
	for j := range n {
		copy(c.columns[j][j:], block.Row(j)[j:])
	}
	for j := range n {
		column := &c.columns[j]
		if !(float64(column[j]) > 0) {
			return false
		}
		c.diagonal[j] = T(math.Sqrt(float64(column[j])))
		column[j] = 1 / c.diagonal[j]
		for i := j + 1; i < tileRows; i++ {
			column[i] *= column[j]
			for later := j + 1; later <= i; later++ {
				c.columns[later][i] -= column[i] * column[later]
			}
		}
	}
	return true
}
