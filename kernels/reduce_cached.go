package kernels

// A matrix in cache is reduced one reflector at a time, since deferring the updates would save nothing.
// Its lines are padded with zeros, and read from the start of a cache line, so no vector is partly filled.

// reducesInCache reports whether A is that small.
func reducesInCache[T Float](a Matrix[T]) bool {
	return a.Rows*a.Cols*sizeOf[T]() <= tuning.cachedReductionBytes
}

// paddedRows borrows a copy of the row-major m with whole cache lines in each row, and spare rows of zeros below.
func paddedRows[T Float](m Matrix[T], spare int) (Matrix[T], Scratch[T]) {
	padded, scratch := ScratchMatrix[T](m.Rows+spare, roundUp(m.Cols, tileCols[T]()))
	clear(padded.Data)
	Copy(nil, padded.Block(0, 0, m.Rows, m.Cols), m)
	return padded, scratch
}

// factorInCache is QR for such a matrix. It forms no triangles, which only a product with Q needs.
func factorInCache[T Float](a, r Matrix[T]) Reflectors[T] {
	micro, m, n := microFor[T](), a.Rows, a.Cols
	h := Reflectors[T]{v: a, tau: make([]T, n)}
	columns, scratch := paddedRows(a.T(), 1)
	defer scratch.Release()
	products := columns.Row(n)
	Fill(nil, r, Lower, 0)
	for j := range n {
		v := columns.Row(j)
		copyStrided(j, r.Data[j*r.ColStride:], r.RowStride, v, 1)
		clear(v[:j])
		*r.At(j, j), h.tau[j] = micro.reflector(v[j:m])
		if later := n - j - 1; later > 0 {
			top := j & -tileCols[T]()
			rest, length := &columns.Data[(j+1)*columns.RowStride+top], columns.Cols-top
			clear(products[:later])
			micro.dots(later, length, rest, columns.RowStride, &v[top], 1, &products[0])
			micro.ger(later, length, rest, columns.RowStride, &products[0], -h.tau[j], &v[top])
		}
	}
	Copy(nil, a.T(), columns.Block(0, 0, n, m))
	return h
}

// bidiagonalizeInCache is bidiagonalize for such a matrix.
func bidiagonalizeInCache[T Float](q, p Reflectors[T], d, e []float64) {
	micro, m, n := microFor[T](), q.v.Rows, q.v.Cols
	columns, scratch := paddedRows(q.v.T(), 3)
	defer scratch.Release()
	x, y, row := columns.Row(n), columns.Row(n+1), columns.Row(n+2)
	for j := range n {
		v := columns.Row(j)
		clear(v[:j])
		var beta T
		beta, q.tau[j] = micro.reflector(v[j:m])
		d[j] = float64(beta)
		if j == n-1 {
			break
		}
		top := j & -tileCols[T]()
		rest := columns.Block(j+1, top, n-j-1, columns.Cols-top)

		// From the left: A − τ·v·(Aᵀv)ᵀ.
		clear(y)
		micro.addProduct(1, rest, v[top:], y)
		micro.addOuter(-q.tau[j], y, v[top:], rest)

		// From the right: A − τ·(A·u)·uᵀ. The rows up to j have served, and may change.
		u := row[:rest.Rows]
		copyStrided(len(u), u, 1, rest.Data[j-top:], rest.RowStride)
		beta, p.tau[j] = micro.reflector(u)
		e[j] = float64(beta)
		clear(x)
		micro.addRows(1, rest, u, x)
		micro.addOuter(-p.tau[j], u, x, rest)
		if p.v.Rows > 0 {
			clear(p.v.column(j)[:j])
			copy(p.v.column(j)[j:], u)
		}
	}
	Copy(nil, q.v.T(), columns.Block(0, 0, n, m))
}

// tridiagonalizeInCache is tridiagonalize for such a matrix. It updates both triangles.
func tridiagonalizeInCache[T Float](a Matrix[T], d, e []float64, tau []T) {
	micro, n := microFor[T](), a.Rows
	rows, scratch := paddedRows(a, 1)
	defer scratch.Release()
	MirrorLower(nil, rows.Block(0, 0, n, n).T())
	w := rows.Row(n)
	for j := range n {
		v := rows.Row(j)
		d[j] = float64(v[j])
		clear(v[:j+1])
		if j == n-1 {
			break
		}
		var beta T
		beta, tau[j] = micro.reflector(v[j+1 : n])
		e[j] = float64(beta)
		left := (j + 1) & -tileCols[T]()
		rest := rows.Block(j+1, left, n-j-1, rows.Cols-left)

		// H·A·H = A − v·wᵀ − w·vᵀ, where w = p − ½τ(pᵀv)·v and p = τ·A·v.
		clear(w)
		micro.addRows(tau[j], rest, v[j+1:], w[left:])
		micro.axpy(-tau[j]/2*micro.dot(w[left:], v[left:]), v[left:], w[left:])
		micro.addOuter(-1, v[j+1:], w[left:], rest)
		micro.addOuter(-1, w[j+1:], v[left:], rest)
	}
	Copy(nil, a, rows.Block(0, 0, n, n))
}
