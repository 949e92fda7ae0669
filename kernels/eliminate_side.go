package kernels

// A side is the C whose row order[i] is row i of [I; K].
type side struct {
	team  *Team
	order []int
	k     Matrix[float64]
	// factor is the lower Cholesky factor of I + K·Kᵀ or I + KᵀK, whichever is the smaller.
	factor Matrix[float64]
}

// A sideRoom is the memory for a side, with a copy of what will become Kᵀ in the precision of the factors.
type sideRoom[S Float] struct {
	side
	kT Matrix[S]
}

// reserveSide reports whether it had that memory.
func reserveSide[S Float](team *Team, order []int, given Matrix[S], room EliminationRoom[S]) (sideRoom[S], bool) {
	c := sideRoom[S]{side: side{team: team, order: order, k: Matrix[float64]{Cols: given.Rows}}}
	if given.Cols == 0 {
		return c, true
	}
	short := min(given.Rows, given.Cols)
	c.kT = borrowLike(room.Factors, given)
	c.factor = borrowLike(room.Sides, RowMajor[S](nil, short, short, short))
	wide, same := any(c.kT).(Matrix[float64])
	if !same {
		wide = borrowLike(room.Sides, given)
	}
	c.k = wide.T()
	if c.kT.Data == nil || c.factor.Data == nil || wide.Data == nil {
		return c, false
	}
	Copy(team, c.kT, given)
	return c, true
}

// complete is given the upper triangle by which to divide that copy. It reports whether K is in range.
func (c sideRoom[S]) complete(triangle Matrix[S], unit bool) bool {
	if c.spansAll() {
		return true
	}
	solveTriangular(c.team, Upper, unit, triangle, c.kT)
	if sizeOf[S]() < sizeOf[float64]() {
		Copy(c.team, c.k.T(), c.kT)
	}
	SetIdentity(c.team, c.factor)
	if c.factorsNullSpace() {
		Syrk(c.team, Lower, 1, c.k, 1, c.factor)
	} else {
		Syrk(c.team, Lower, 1, c.k.T(), 1, c.factor)
	}
	return Cholesky(c.team, c.factor)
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
	c.splitInOrder(p, tail)
	AddEntries(head.T(), 1, -1, p.T())
	scatterRows(v, ordered, c.order)
}

// splitInOrder overwrites V₁ − P with Y, and V₂ with D₂. Those are the rows that meet I, and those that meet K.
func (c side) splitInOrder(head, tail Matrix[float64]) {
	switch {
	case c.spansAll():
	case c.factorsNullSpace(): // (I + K·Kᵀ)·D₂ = V₂ − K·(V₁ − P), and Y = V₁ − P + KᵀD₂
		Gemm(c.team, -1, c.k, head, 1, tail)
		c.divide(tail)
		Gemm(c.team, 1, c.k.T(), tail, 1, head)
	default: // (I + KᵀK)·Y = V₁ − P + KᵀV₂, and D₂ = V₂ − K·Y
		Gemm(c.team, 1, c.k.T(), tail, 1, head)
		c.divide(head)
		Gemm(c.team, -1, c.k, head, 1, tail)
	}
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
