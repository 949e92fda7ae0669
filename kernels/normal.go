package kernels

// The normal equations of a tall, thin A take about as long to read as to form. So AᵀA and AᵀB are
// summed together, a band of rows at a time, while the next band is prefetched.

// mostBandCols is the width from which a packed product is as quick.
const mostBandCols = 192

// fitsBands reports whether an A of so many columns, with so many targets, is thin enough at any length.
func fitsBands(cols, targets int) bool {
	return cols > 1 && max(cols, targets) <= mostBandCols
}

// SuitsNormalEquations reports whether a regression can go to [NormalEquations]. A may be twice as
// wide as usual if it is long enough to wait for memory, and to give each of many threads sums of its own.
func SuitsNormalEquations(rows, cols, targets int) bool {
	const leastAspect = 32
	long := rows >= leastAspect*cols && cols <= 2*mostBandCols && targets <= mostBandCols
	return fitsBands(cols, targets) || cols > 1 && long
}

// NormalEquations sets the lower triangle of gram to AᵀA, and cross to AᵀB. A and B may lie in any way.
func NormalEquations[T, S Float](team *Team, a, b Matrix[S], gram, cross Matrix[T]) {
	const mostDotted = 48 // columns, beyond which tiles repay transposing each band
	fill := plainRows[T](a, b)
	if !a.liesByRows() && b.RowStride == 1 && a.Cols <= mostDotted {
		fill = dotsOfColumns[T](a, b)
	}
	sums, scratch := sumInPieces(team, sumsShape[T]{n: a.Cols, k: b.Cols, withGram: true}, a.Rows, fill)
	defer scratch.Release()
	sums.store(gram, cross)
}

// MostThinGram is the width beyond which a copy of all of A in float64 costs little beside its Gram matrix.
const MostThinGram = 128

// ThinGram sets the lower triangle of gram to AᵀA, and widens A a band at a time. A may lie in any way.
func ThinGram(team *Team, a Matrix[float32], gram Matrix[float64]) {
	none := RowMajor(a.Data, a.Rows, 0, 0)
	fill := plainRows[float64](a, none)
	if !a.liesByRows() {
		fill = dotsOfColumns[float64](a, none)
	}
	sums, scratch := sumInPieces(team, sumsShape[float64]{n: a.Cols, withGram: true}, a.Rows, fill)
	defer scratch.Release()
	sums.store(gram, Matrix[float64]{})
}

// dotsOfColumns sums over an A and a B that lie by columns.
func dotsOfColumns[T, S Float](a, b Matrix[S]) rowSummer[T] {
	const bandRows = 512
	return func(sums normalSums[T], lo, hi int) {
		micro := microFor[T]()
		clear(sums.memory)
		room, scratch := ScratchMatrix[T](a.Cols+b.Cols, min(bandRows, hi-lo))
		defer scratch.Release()
		for i := lo; i < hi; i += bandRows {
			rows := min(bandRows, hi-i)
			left := inPrecisionOf(room, a.Block(i, 0, rows, a.Cols).T())
			micro.addCachedGram(&left, &sums.gram)
			if b.Cols > 0 {
				right := inPrecisionOf(room.from(a.Cols, 0), b.Block(i, 0, rows, b.Cols).T())
				micro.addCachedDots(left, right, sums.cross)
			}
		}
	}
}

// inPrecisionOf returns m itself, or a copy in the corner of room if their precisions differ.
func inPrecisionOf[T, S Float](room Matrix[T], m Matrix[S]) Matrix[T] {
	if same, ok := any(&m).(*Matrix[T]); ok {
		return *same
	}
	room = room.Block(0, 0, m.Rows, m.Cols)
	Copy(nil, room, m)
	return room
}

// suitsBands reports whether the factors are a tall, thin matrix transposed and another.
// A triangle must be the lower one of a Gram matrix.
func (p *product[T]) suitsBands() bool {
	rows, cols, inner := p.c.Rows, p.c.Cols, p.a.Cols
	lieByRows := p.a.T().liesByRows() && p.b.liesByRows()
	wider, narrower := max(rows, cols), min(rows, cols)
	if !lieByRows || !fitsBands(wider, narrower) || inner < max(2*wider, fewestBandRows) {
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
	sums, scratch := sumInPieces(team, shape, right.Rows, plainRows[T](p.a.T(), right))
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

// A rowSummer sets the sums to those over rows [lo, hi).
type rowSummer[T Float] func(sums normalSums[T], lo, hi int)

// plainRows sums over the rows of A and B as they are.
func plainRows[T, S Float](a, b Matrix[S]) rowSummer[T] {
	return func(sums normalSums[T], lo, hi int) {
		fillSums(&sums, a.Block(lo, 0, hi-lo, a.Cols), b.Block(lo, 0, hi-lo, b.Cols))
	}
}

// sumInPieces shares the rows among the team. The shapes alone decide how, so the threads do not change the result.
func sumInPieces[T Float](team *Team, shape sumsShape[T], rows int, fill rowSummer[T]) (normalSums[T], Scratch[T]) {
	const mostPieces, workPerPiece, workPerEntry, rowsPerColumn = 32, 1 << 20, 32, 8
	size := shape.size()
	work := rows * (size + workPerEntry*(shape.n+shape.k))
	shortest := max(mostBandRows, rowsPerColumn*shape.n) // which repays clearing its sums and adding them up
	byLength := rows / shortest
	if rows >= 2*fewestBandRows { // but a second thread repays more
		byLength = max(byLength, 2)
	}
	pieces := max(min(work/workPerPiece, byLength, mostPieces)&^1, 1)
	scratch := NewScratch[T](pieces * size)
	team.For(pieces, func(piece int) {
		fill.byHalves(team, shape.in(scratch.Data[piece*size:]), piece*rows/pieces, (piece+1)*rows/pieces)
	})
	total := shape.in(scratch.Data)
	for piece := 1; piece < pieces; piece++ {
		Axpy(1, scratch.Data[piece*size:][:size], total.memory)
	}
	return total, scratch
}

// byHalves is fill with rounding errors that hardly grow with the number of rows.
func (fill rowSummer[T]) byHalves(team *Team, sums normalSums[T], lo, hi int) {
	const mostRows = 64 * fewestBandRows
	if hi-lo <= mostRows {
		team.Check()
		fill(sums, lo, hi)
		return
	}
	middle := (lo + hi) / 2
	fill.byHalves(team, sums, lo, middle)
	scratch := NewScratch[T](len(sums.memory))
	defer scratch.Release()
	rest := sums.in(scratch.Data)
	fill.byHalves(team, rest, middle, hi)
	Axpy(1, rest.memory, sums.memory)
}
