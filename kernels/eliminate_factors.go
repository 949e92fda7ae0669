package kernels

// A factoredMatrix is F = C·M·Zᵀ, where M is L·U or its transpose. Its methods take column-major matrices.
type factoredMatrix[S Float] struct {
	team        *Team
	left, right side // C and Z
	lu          Matrix[S]
	transposed  bool
}

// newFactoredMatrix finds K = L₂L₁⁻¹ and W = U₁⁻¹U₂, and reports whether it could. It leaves the elimination as it was.
func newFactoredMatrix[S Float](e *elimination[S], room EliminationRoom[S]) (factoredMatrix[S], bool) {
	r := e.rank
	lu := e.a.Block(0, 0, r, r)
	left, hasLeft := reserveSide(e.team, e.rows, e.a.Block(r, 0, e.a.Rows-r, r).T(), room)
	right, hasRight := reserveSide(e.team, e.choice.order, e.a.Block(0, r, r, e.a.Cols-r), room)
	if !hasLeft || !hasRight {
		return factoredMatrix[S]{}, false
	}
	tasks := [...]func(){
		func() { hasLeft = left.complete(lu.T(), true) },
		func() { hasRight = right.complete(lu, false) },
	}
	e.team.For(len(tasks), func(i int) { tasks[i]() })
	return factoredMatrix[S]{team: e.team, left: left.side, right: right.side, lu: lu}, hasLeft && hasRight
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
	f.substitute(narrow)
	Copy(f.team, y, narrow)
	for j, length := range lengths {
		scaleVector(y.column(j), length)
	}
}

// substitute is solveCore in the precision of the factors, for either layout.
func (f factoredMatrix[S]) substitute(y Matrix[S]) {
	if f.transposed {
		SolveTriangular(f.team, Lower, f.lu.T(), y)
		SolveUnitTriangular(f.team, Upper, f.lu.T(), y)
	} else {
		SolveUnitTriangular(f.team, Lower, f.lu, y)
		SolveTriangular(f.team, Upper, f.lu, y)
	}
}

// zeroColumns borrows a column-major matrix of zeros.
func zeroColumns(rows, cols int) (Matrix[float64], Scratch[float64]) {
	m, scratch := scratchColumns[float64](rows, cols)
	clear(scratch.Data)
	return m, scratch
}
