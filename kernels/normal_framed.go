package kernels

import (
	"cmp"
	"slices"
)

// Centring a tall, thin A in memory takes several times as long as its normal equations. So each band of rows is
// moved in cache, by a shift s that is near the mean, and gains a column q of the weights' roots. The rest of the
// centring is the elimination of that column: with C = diag(q)·(A − s), the Gram matrix is CᵀC − (Cᵀq)(qᵀC)/qᵀq.

// A Frame says how samples are weighted and centred.
type Frame struct {
	// Roots are the square roots of the weights, or nil if all are 1.
	Roots []float64
	// Means is a row for the weighted means of [A B], or empty if they are not to be taken out.
	Means Matrix[float64]
}

// FramedNormalEquations is [NormalEquations] for samples in a frame. A and B may lie in any way.
func FramedNormalEquations[S Float](team *Team, a, b Matrix[S], frame Frame, gram, cross Matrix[float64]) {
	samples := framedSamples[S]{a: a, b: b, roots: frame.Roots, shift: make([]float64, a.Cols+b.Cols)}
	shape := sumsShape[float64]{n: a.Cols, k: b.Cols, withGram: true}
	if frame.Means.Rows == 0 {
		sums, scratch := sumInPieces(team, shape, a.Rows, samples.fill)
		defer scratch.Release()
		sums.store(gram, cross)
		return
	}
	shape.n++
	samples.shiftToMedians()
	for range 2 { // the first means are a good enough shift for the second
		sums, scratch := sumInPieces(team, shape, a.Rows, samples.fill)
		accurate := eliminateRoots(sums, samples.shift)
		sums.store(gram, cross)
		scratch.Release()
		if accurate {
			break
		}
	}
	Copy(nil, frame.Means, RowMajor(samples.shift, 1, len(samples.shift), len(samples.shift)))
}

// FramedGradient sets gradient to Aᵀ(B − A·X) for samples in a frame, whose means it is given.
func FramedGradient[S Float](team *Team, a, b Matrix[S], frame Frame, x, gradient Matrix[float64]) {
	n, k, centred := a.Cols, b.Cols, frame.Means.Rows > 0
	samples := framedSamples[S]{a: a, b: b, roots: frame.Roots, shift: make([]float64, n+k), x: x}
	shape := sumsShape[float64]{n: n, k: k}
	if centred { // q on both sides takes out what the rounding of the means leaves
		Copy(nil, RowMajor(samples.shift, 1, n+k, n+k), frame.Means)
		shape.n, shape.k = n+1, k+1
	}
	sums, scratch := sumInPieces(team, shape, a.Rows, samples.fill)
	defer scratch.Release()
	Copy(nil, gradient, sums.cross.Block(0, 0, n, k))
	if centred {
		// With the residual R, this takes (Cᵀq)(qᵀR)/qᵀq from CᵀR.
		columnSums, residualSums := sums.cross.Block(0, k, n, 1), sums.cross.Block(n, 0, 1, k)
		totalWeight := *sums.cross.At(n, k)
		Gemm(nil, -1/totalWeight, columnSums, residualSums, 1, gradient)
	}
}

// eliminateRoots centres sums whose last column of A is q, and moves the shift to the means.
// It reports whether that cancelled at most two bits of each column's sum of squares.
func eliminateRoots(sums normalSums[float64], shift []float64) (accurate bool) {
	n := sums.n - 1
	along, total := sums.gram.Row(n)[:n], *sums.gram.At(n, n) // Cᵀq and qᵀq
	accurate = true
	for i, sum := range along {
		drift, row := sum/total, sums.gram.Row(i)
		shifted := row[i]
		Axpy(-drift, along[:i+1], row)
		for j := range sums.k {
			*sums.cross.At(i, j) -= drift * *sums.cross.At(n, j)
		}
		shift[i] += drift
		if row[i] < shifted/4 {
			accurate = false
		}
	}
	for j := range sums.k {
		shift[n+j] += *sums.cross.At(n, j) / total
	}
	return accurate
}

// framedSamples are the rows of [A B] less a shift, each times its root.
type framedSamples[S Float] struct {
	a, b         Matrix[S]
	roots, shift []float64
	x            Matrix[float64] // unless it is empty, A·X is taken from B
}

// shiftToMedians takes each column's weighted median among a few rows from all parts, since the data may be sorted.
// Unlike their mean, that ignores an outlier, and leaves exact zeros of a constant column.
func (f framedSamples[S]) shiftToMedians() {
	const mostParts = 15
	type sample struct {
		row           int
		weight, entry float64
	}
	rows := f.a.Rows
	few, total := make([]sample, min(mostParts, rows)), 0.0
	for part := range few {
		lo, hi := part*rows/len(few), (part+1)*rows/len(few)
		few[part] = sample{row: lo, weight: 1}
		if f.roots != nil {
			var largest [1]float64
			findLargest(largest[:], RowMajor(f.roots[lo:hi], hi-lo, 1, 1))
			few[part] = sample{row: lo + slices.Index(f.roots[lo:hi], largest[0]), weight: square(largest[0])}
		}
		total += few[part].weight
	}
	median := func(m Matrix[S], j int) float64 {
		for i := range few {
			few[i].entry = float64(*m.At(few[i].row, j))
		}
		slices.SortFunc(few, func(x, y sample) int { return cmp.Compare(x.entry, y.entry) })
		middle, below := 0, few[0].weight
		for below < total/2 {
			middle++
			below += few[middle].weight
		}
		return few[middle].entry
	}
	for j := range f.a.Cols {
		f.shift[j] = median(f.a, j)
	}
	for j := range f.b.Cols {
		f.shift[f.a.Cols+j] = median(f.b, j)
	}
}

// fill is a rowSummer. Where the sums have one more column than A or B, that is q.
func (f framedSamples[S]) fill(sums normalSums[float64], lo, hi int) {
	clear(sums.memory)
	n, k, height, tiles := f.a.Cols, f.b.Cols, sums.bandHeight(hi-lo), sums.tileCount()
	left, leftScratch := ScratchMatrix[float64](height, sums.n)
	defer leftScratch.Release()
	right, rightScratch := ScratchMatrix[float64](height, sums.k)
	defer rightScratch.Release()
	clear(left.Data)
	clear(right.Data)
	wholeA, wholeB := f.a.Block(lo, 0, hi-lo, n), f.b.Block(lo, 0, hi-lo, k)
	tiler := crossTiler[float64]{micro: microFor[float64]()}
	for i := lo; i < hi; i += height {
		rows, roots := min(height, hi-i), bandOfOnes
		if f.roots != nil {
			roots = f.roots[i:]
		}
		a, b := f.a.Block(i, 0, rows, n), f.b.Block(i, 0, rows, k)
		left.Rows, right.Rows = rows, rows
		enterBand(left, a, f.shift, roots)
		enterBand(right, b, f.shift[n:], roots)
		if f.x.Rows > 0 {
			Gemm(nil, -1, left.Block(0, 0, rows, n), f.x, 1, right.Block(0, 0, rows, k))
		}
		lookBeyond(&tiler.nextA, &wholeA, i-lo, height, tiles)
		lookBeyond(&tiler.nextB, &wholeB, i-lo, height, tiles)
		tiler.add(&sums, &left, &right)
	}
}

var bandOfOnes = slices.Repeat([]float64{1}, mostBandRows)

// enterBand sets the row-major dst to the rows of src less the shift, each times its root.
// If dst has one more column, that takes the roots.
func enterBand[S Float](dst Matrix[float64], src Matrix[S], shift, roots []float64) {
	from, isDouble := any(&src).(*Matrix[float64])
	if !isDouble || !src.liesByRows() {
		scratch := NewScratch[float64](src.Rows * src.Cols)
		defer scratch.Release()
		from = new(RowMajor(scratch.Data, src.Rows, src.Cols, src.Cols))
		Copy(nil, *from, src)
	}
	microFor[float64]().block.shiftAndWeigh(src.Rows, src.Cols, &from.Data[0], from.RowStride,
		&dst.Data[0], dst.RowStride, &shift[0], &roots[0])
	if dst.Cols > src.Cols {
		copyStrided(src.Rows, dst.Data[src.Cols:], dst.RowStride, roots, 1)
	}
}
