package kernels

import "slices"

// Reductions down the columns of a row-major matrix, and along its short rows. A long row is reduced as one column.

// foldedCols is about the least width at which the block kernels are busy.
const foldedCols = 64

// folded views the leading rows of a narrow, contiguous a as fewer and longer ones, and
// returns the rest too. Column j of the view holds entries of a's column j mod a.Cols.
func folded[T Float](a Matrix[T]) (view, rest Matrix[T]) {
	// The copies are merged one by one, which a short column does not repay.
	copies := min(foldedCols/a.Cols, a.Rows/4&^7, max(a.Rows/32&^7, 8))
	if copies < 2 || a.RowStride != a.Cols {
		return a, Matrix[T]{}
	}
	rows, cols := a.Rows/copies, copies*a.Cols
	return RowMajor(a.Data, rows, cols, cols), a.from(rows*copies, 0)
}

// byPieces has reduce fill a row of totals for each piece of a's rows, and then fold those in order.
// The pieces depend on the size alone, so the threads do not change the result.
func byPieces[T, S Float](team *Team, totals []T, a Matrix[S],
	reduce func(totals []T, piece Matrix[S]), fold func(totals, more []T),
) {
	const mostPieces = 16
	pieces := min(a.Rows*a.Cols/entriesPerTask, a.Rows/8, mostPieces)
	if pieces < 2 {
		reduce(totals, a)
		return
	}
	partial, scratch := ScratchMatrix[T](pieces, a.Cols)
	defer scratch.Release()
	team.For(pieces, func(piece int) {
		lo, hi := piece*a.Rows/pieces, (piece+1)*a.Rows/pieces
		reduce(partial.Row(piece), a.Block(lo, 0, hi-lo, a.Cols))
	})
	copy(totals, partial.Row(0))
	for piece := 1; piece < pieces; piece++ {
		fold(totals, partial.Row(piece))
	}
}

// LargestInColumns sets out[j] to the first entry of the greatest magnitude in column j of
// the row-major a, or to NaN if there is one.
func LargestInColumns[T Float](team *Team, out []float64, a Matrix[T]) {
	scratch := NewScratch[T](a.Cols)
	defer scratch.Release()
	largestInColumns(team, scratch.Data, a)
	for j, entry := range scratch.Data {
		out[j] = float64(entry)
	}
}

func largestInColumns[T Float](team *Team, largest []T, a Matrix[T]) {
	merge := func(largest, more []T) { keepLarger(largest, RowMajor(more, 1, len(more), 0)) }
	byPieces(team, largest, a, findLargest, merge)
}

func findLargest[T Float](largest []T, a Matrix[T]) {
	clear(largest)
	view, rest := folded(a)
	if view.Cols == a.Cols {
		keepLarger(largest, a)
		return
	}
	scratch := NewScratch[T](view.Cols)
	defer scratch.Release()
	clear(scratch.Data)
	keepLarger(scratch.Data, view)
	candidates := RowMajor(scratch.Data, view.Cols/a.Cols, a.Cols, a.Cols)
	keepLarger(largest, candidates)
	for i := range candidates.Rows {
		for j, candidate := range candidates.Row(i) {
			if candidate == -largest[j] && candidate != 0 { // folding has lost which sign came first
				largest[j] = firstOfMagnitude(a, j, candidate)
			}
		}
	}
	keepLarger(largest, rest)
}

func firstOfMagnitude[T Float](a Matrix[T], j int, size T) T {
	i := 0
	for *a.At(i, j) != size && *a.At(i, j) != -size {
		i++
	}
	return *a.At(i, j)
}

func keepLarger[T Float](largest []T, a Matrix[T]) {
	if a.Rows > 0 {
		microFor[T]().block.keepLarger(a.Rows, a.Cols, &a.Data[0], a.RowStride, &largest[0])
	}
}

// SquaresInColumns sets out[j] to the sum of the squares in column j of the row-major a, working in float64.
func SquaresInColumns[T Float](team *Team, out []float64, a Matrix[T]) {
	byPieces(team, out[:a.Cols], a, findSquares, func(sums, more []float64) { Axpy(1, more, sums) })
}

func findSquares[T Float](sums []float64, a Matrix[T]) {
	if a.Cols == 1 && a.RowStride == 1 {
		sums[0] = SumOfSquares(a.Data[:a.Rows])
		return
	}
	clear(sums)
	view, rest := folded(a)
	if view.Cols == a.Cols {
		addSquares(sums, a)
		return
	}
	scratch := NewScratch[float64](view.Cols)
	defer scratch.Release()
	clear(scratch.Data)
	addSquares(scratch.Data, view)
	for first := 0; first < view.Cols; first += a.Cols {
		for j, sum := range scratch.Data[first:][:a.Cols] {
			sums[j] += sum
		}
	}
	addSquares(sums, rest)
}

// SumOfSquares returns |x|², working in float64.
func SumOfSquares[T Float](x []T) (sum float64) {
	if doubles, ok := any(&x).(*[]float64); ok {
		return Dot(*doubles, *doubles)
	}
	scratch := NewScratch[float64](min(len(x), bandEntries))
	defer scratch.Release()
	for part := range slices.Chunk(x, bandEntries) {
		wide := scratch.Data[:len(part)]
		convert(wide, part)
		sum += Dot(wide, wide)
	}
	return sum
}

// SquaresInRows sets out[i] to the sum of the squares in row i of the row-major a, working in float64.
func SquaresInRows[T Float](out []float64, a Matrix[T]) {
	micro, height := &active.f64, roundUp(ceilDiv(bandEntries, a.Cols), 4)
	scratch := NewScratch[float64]((height + 1) * a.Cols)
	defer scratch.Release()
	ones, squares := scratch.Data[:a.Cols], scratch.Data[a.Cols:]
	for j := range ones {
		ones[j] = 1
	}
	clear(out[:a.Rows])
	for i := 0; i < a.Rows; i += height {
		rows := min(height, a.Rows-i)
		copyBlock(micro, RowMajor(squares, rows, a.Cols, a.Cols), a.Block(i, 0, rows, a.Cols))
		micro.block.multiply(1, rows*a.Cols, &squares[0], 0, &squares[0], 0, &squares[0], 0)
		micro.dots(rows, a.Cols, &squares[0], a.Cols, &ones[0], 1, &out[i])
	}
}

// bandEntries is how many float32 entries are widened at a time, so that they stay in L1.
const bandEntries = 2048

func addSquares[T Float](sums []float64, a Matrix[T]) {
	if a.Rows == 0 {
		return
	}
	if doubles, ok := any(&a).(*Matrix[float64]); ok {
		active.f64.block.addSquares(a.Rows, a.Cols, &doubles.Data[0], a.RowStride, &sums[0])
		return
	}
	band := ceilDiv(bandEntries, a.Cols)
	scratch := NewScratch[float64](band * a.Cols)
	defer scratch.Release()
	for i := 0; i < a.Rows; i += band {
		wide := RowMajor(scratch.Data, min(band, a.Rows-i), a.Cols, a.Cols)
		copyBlock(&active.f64, wide, a.Block(i, 0, wide.Rows, a.Cols))
		addSquares(sums, wide)
	}
}
