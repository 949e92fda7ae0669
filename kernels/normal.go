package kernels

// The normal equations of a tall, thin A take about as long to read as to form. So AᵀA and AᵀB are
// summed together, a band of rows at a time, while the next band is prefetched.

// mostBandCols is the width from which a packed product is as quick.
const mostBandCols = 192

// FitsNormalEquations reports whether an A of so many columns, with so many targets, can go to [NormalEquations].
func FitsNormalEquations(cols, targets int) bool {
	return cols > 1 && max(cols, targets) <= mostBandCols
}

// NormalEquations sets the lower triangle of gram to AᵀA, and cross to AᵀB. A and B lie by rows.
func NormalEquations[T, S Float](team *Team, a, b Matrix[S], gram, cross Matrix[T]) {
	sums, scratch := sumInPieces(team, sumsShape[T]{n: a.Cols, k: b.Cols, withGram: true}, a, b)
	defer scratch.Release()
	for i := range a.Cols {
		copyStrided(i+1, gram.Data[i*gram.RowStride:], gram.ColStride, sums.gram.Row(i), 1)
	}
	Copy(nil, cross, sums.cross)
}

// suitsBands reports whether the factors are a tall, thin matrix transposed and another.
// A triangle must be the lower one of a Gram matrix.
func (p *product[T]) suitsBands() bool {
	rows, cols, inner := p.c.Rows, p.c.Cols, p.a.Cols
	lieByRows := p.a.T().liesByRows() && p.b.liesByRows()
	wider, narrower := max(rows, cols), min(rows, cols)
	if !lieByRows || !FitsNormalEquations(wider, narrower) || inner < max(2*wider, fewestBandRows) {
		return false
	}
	if p.part == Whole {
		return narrower <= mostBandCols/4
	}
	isGram := &p.a.Data[0] == &p.b.Data[0] && p.a.ColStride == p.b.RowStride && rows == cols
	return p.part == Lower && isGram
}

// sumInBands is the product for such factors.
func (p *product[T]) sumInBands(team *Team) {
	shape, right := sumsShape[T]{n: p.c.Rows, k: p.c.Cols}, p.b
	if p.part == Lower {
		shape, right = sumsShape[T]{n: p.c.Rows, withGram: true}, RowMajor(p.b.Data, p.b.Rows, 0, 0)
	}
	sums, scratch := sumInPieces(team, shape, p.a.T(), right)
	defer scratch.Release()
	switch {
	case p.part == Lower:
		p.merge(sums.gram, p.alpha, 0, 0)
	case sums.cross.ColStride == 1:
		p.merge(sums.cross, p.alpha, 0, 0)
	default:
		p.mergeTransposed(nil, sums.cross.T())
	}
}

// sumInPieces shares the rows among the team. The shapes alone decide how, so the threads do not change the result.
func sumInPieces[T, S Float](team *Team, shape sumsShape[T], a, b Matrix[S]) (normalSums[T], Scratch[T]) {
	const mostPieces, workPerPiece, workPerEntry = 32, 1 << 20, 32
	size := shape.size()
	work := a.Rows * (size + workPerEntry*(shape.n+shape.k))
	pieces := max(min(work/workPerPiece, a.Rows/mostBandRows, mostPieces)&^1, 1)
	scratch := NewScratch[T](pieces * size)
	team.For(pieces, func(piece int) {
		lo, hi := piece*a.Rows/pieces, (piece+1)*a.Rows/pieces
		sums := shape.in(scratch.Data[piece*size:])
		fillByHalves(team, &sums, a.Block(lo, 0, hi-lo, a.Cols), b.Block(lo, 0, hi-lo, b.Cols))
	})
	total := shape.in(scratch.Data)
	for piece := 1; piece < pieces; piece++ {
		Axpy(1, scratch.Data[piece*size:][:size], total.memory)
	}
	return total, scratch
}

// fillByHalves is fillSums with rounding errors that hardly grow with the number of rows.
func fillByHalves[T, S Float](team *Team, s *normalSums[T], a, b Matrix[S]) {
	const mostRows = 64 * fewestBandRows
	if a.Rows <= mostRows {
		team.Check()
		fillSums(s, a, b)
		return
	}
	half := a.Rows / 2
	fillByHalves(team, s, a.Block(0, 0, half, a.Cols), b.Block(0, 0, half, b.Cols))
	scratch := NewScratch[T](len(s.memory))
	defer scratch.Release()
	rest := s.in(scratch.Data)
	fillByHalves(team, &rest, a.from(half, 0), b.from(half, 0))
	Axpy(1, rest.memory, s.memory)
}
