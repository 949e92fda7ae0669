package kernels

// A factoredMatrix is F = C·M·Zᵀ, where M is L·U or its transpose. Its methods take column-major matrices.
type factoredMatrix[S Float] struct {
	team        *Team
	left, right side // C and Z
	lu          Matrix[S]
	transposed  bool
}

// newFactoredMatrix finds K = L₂L₁⁻¹ and W = U₁⁻¹U₂. It leaves the elimination as it was, and fails only for want of memory.
func newFactoredMatrix[S Float](e *elimination[S], room EliminationRoom[S]) (f factoredMatrix[S], ok bool) {
	r := e.rank
	f = factoredMatrix[S]{team: e.team, lu: e.a.Block(0, 0, r, r)}
	lower, upper := e.a.Block(r, 0, e.a.Rows-r, r), e.a.Block(0, r, r, e.a.Cols-r)
	f.left, ok = newSide(e.team, e.rows, lower.T(), room, func(kT Matrix[S]) { SolveUnitTriangular(e.team, Upper, f.lu.T(), kT) })
	if !ok {
		return f, false
	}
	f.right, ok = newSide(e.team, e.choice.order, upper, room, func(w Matrix[S]) { SolveTriangular(e.team, Upper, f.lu, w) })
	return f, ok
}

func (f factoredMatrix[S]) T() factoredMatrix[S] {
	f.left, f.right, f.transposed = f.right, f.left, !f.transposed
	return f
}

func (f factoredMatrix[S]) rank() int { return f.lu.Rows }

// solve sets X = F⁺B, and overwrites B with its residual.
func (f factoredMatrix[S]) solve(x, b Matrix[float64]) {
	inner, scratch := zeroColumns(f.rank(), b.Cols)
	defer scratch.Release()
	f.left.split(b, inner)
	f.solveCore(inner)
	Fill(nil, x, Whole, 0)
	f.right.split(x, inner)
}

// solveCore overwrites Y with M⁻¹Y. Each column meets the factors at a length of 1, so that float32 can hold it.
func (f factoredMatrix[S]) solveCore(y Matrix[float64]) {
	lengths := make([]float64, y.Cols)
	for j := range lengths {
		if column := y.column(j); Dot(column, column) > 0 {
			lengths[j] = normalizeVector(column)
		}
	}
	narrow, scratch := scratchColumns[S](y.Rows, y.Cols)
	defer scratch.Release()
	Copy(f.team, narrow, y)
	if f.transposed {
		SolveTriangular(f.team, Lower, f.lu.T(), narrow)
		SolveUnitTriangular(f.team, Upper, f.lu.T(), narrow)
	} else {
		SolveUnitTriangular(f.team, Lower, f.lu, narrow)
		SolveTriangular(f.team, Upper, f.lu, narrow)
	}
	Copy(f.team, y, narrow)
	for j, length := range lengths {
		scaleVector(y.column(j), length)
	}
}

// zeroColumns borrows a column-major matrix of zeros.
func zeroColumns(rows, cols int) (Matrix[float64], Scratch[float64]) {
	m, scratch := scratchColumns[float64](rows, cols)
	clear(scratch.Data)
	return m, scratch
}

// A side is the C whose row order[i] is row i of [I; K].
type side struct {
	team  *Team
	order []int
	k     Matrix[float64]
	// factor is the lower Cholesky factor of I + K·Kᵀ or I + KᵀK, whichever is the smaller.
	factor Matrix[float64]
}

// newSide is given a matrix, and what turns a copy of that into Kᵀ.
func newSide[S Float](team *Team, order []int, given Matrix[S], room EliminationRoom[S], finish func(Matrix[S])) (side, bool) {
	c := side{team: team, order: order, k: Matrix[float64]{Cols: given.Rows}}
	if given.Cols == 0 {
		return c, true
	}
	kT, short := borrowLike(room.Factors, given), min(given.Rows, given.Cols)
	if kT.Data == nil {
		return c, false
	}
	Copy(team, kT, given)
	finish(kT)
	wide, same := any(kT).(Matrix[float64])
	if !same {
		if wide = borrowLike(room.Sides, given); wide.Data == nil {
			return c, false
		}
		Copy(team, wide, kT)
	}
	c.k = wide.T()

	c.factor = borrowLike(room.Sides, RowMajor[S](nil, short, short, short))
	if c.factor.Data == nil {
		return c, false
	}
	SetIdentity(team, c.factor)
	if c.factorsNullSpace() {
		Syrk(team, Lower, 1, c.k, 1, c.factor)
	} else {
		Syrk(team, Lower, 1, c.k.T(), 1, c.factor)
	}
	return c, Cholesky(team, c.factor)
}

// borrowLike returns a matrix with the shape and the orientation of m. It has no data if the workspace refuses.
func borrowLike[T, S Float](room Workspace[T], m Matrix[S]) Matrix[T] {
	if m.ColStride != 1 {
		return borrowLike(room, m.T()).T()
	}
	stride := PaddedStride[T](m.Cols)
	parts := room.borrow(m.Rows * stride)
	if parts == nil {
		return Matrix[T]{}
	}
	return RowMajor(parts[0], m.Rows, m.Cols, stride)
}

// spansAll reports whether C is square.
func (c side) spansAll() bool { return c.k.Rows == 0 }

func (c side) factorsNullSpace() bool { return c.k.Rows <= c.k.Cols }

// split overwrites V and P with the D and Y for which D + C·Y = V and CᵀD = P.
// So if P is zero, Y = C⁺V and D is the residual. If V is, D = C⁺ᵀP.
func (c side) split(v, p Matrix[float64]) {
	ordered, scratch := scratchColumns[float64](v.Rows, v.Cols)
	defer scratch.Release()
	for j := range v.Cols {
		to, from := ordered.column(j), v.column(j)
		for i, row := range c.order {
			to[i] = from[row]
		}
	}
	head, tail := ordered.Block(0, 0, p.Rows, v.Cols), ordered.from(p.Rows, 0)
	AddEntries(p.T(), -1, 1, head.T())
	switch {
	case c.spansAll():
	case c.factorsNullSpace(): // (I + K·Kᵀ)·D₂ = V₂ − K·(V₁ − P), and Y = V₁ − P + KᵀD₂
		Gemm(c.team, -1, c.k, p, 1, tail)
		c.divide(tail)
		Gemm(c.team, 1, c.k.T(), tail, 1, p)
	default: // (I + KᵀK)·Y = V₁ − P + KᵀV₂, and D₂ = V₂ − K·Y
		Gemm(c.team, 1, c.k.T(), tail, 1, p)
		c.divide(p)
		Gemm(c.team, -1, c.k, p, 1, tail)
	}
	AddEntries(head.T(), 1, -1, p.T())
	scatterRows(v, ordered, c.order)
}

func (c side) divide(y Matrix[float64]) {
	SolveTriangular(c.team, Lower, c.factor, y)
	SolveTriangular(c.team, Upper, c.factor.T(), y)
}

// removeFrom leaves of V what is orthogonal to C.
func (c side) removeFrom(v Matrix[float64]) {
	inner, scratch := zeroColumns(c.k.Cols, v.Cols)
	defer scratch.Release()
	c.split(v, inner)
}
