package kernels

// FitsTriangleOf reports whether a matrix is so tall and thin that [TriangleOf] takes it.
func FitsTriangleOf(rows, cols int) bool {
	const mostCols = 96
	return cols <= mostCols && slabCount[float64](rows, cols) > 1
}

// TriangleOf sets r to the R of [A B] = Q·R. With no Q to keep, each slab is copied into
// cache, factored and forgotten, so A and B are read once and nothing as large is written.
func TriangleOf(team *Team, a, b, r Matrix[float64]) {
	n := a.Cols + b.Cols
	count := slabCount[float64](a.Rows, n)
	stacked, stackScratch := scratchColumns[float64](count*n, n)
	defer stackScratch.Release()
	team.For(count, func(i int) {
		left, right := slabOf(a, i, count), slabOf(b, i, count)
		slab, scratch := scratchColumns[float64](left.Rows, n)
		defer scratch.Release()
		Copy(nil, slab.Block(0, 0, slab.Rows, a.Cols), left)
		Copy(nil, slab.from(0, a.Cols), right)
		factorSlab(team.alone(), slab, stacked.Block(i*n, 0, n, n))
	})
	QR(team, stacked, r)
}
