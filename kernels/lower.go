package kernels

import "iter"

// These take a row-major L with zeros above its diagonal. They go by bands, so that most of those are never read.

// lowerBands yields the first index and the width of each band.
func lowerBands(n int) iter.Seq2[int, int] {
	const widest = 96
	return func(yield func(first, width int) bool) {
		for first := 0; first < n && yield(first, min(widest, n-first)); {
			first += widest
		}
	}
}

// solveForLower overwrites L with F⁻¹L, where F is the lower triangle of factor.
func solveForLower(team *Team, factor, l Matrix[float64]) {
	for j, width := range lowerBands(l.Rows) {
		SolveTriangular(team, Lower, factor.from(j, j), l.Block(j, j, l.Rows-j, width))
	}
}

// gramOfLower sets the lower triangle of C to L·Lᵀ.
func gramOfLower(team *Team, l, c Matrix[float64]) {
	for j, width := range lowerBands(l.Rows) {
		Syrk(team, Lower, 1, l.Block(j, j, l.Rows-j, width), float64(min(j, 1)), c.from(j, j))
	}
}

// lowerTimes sets C = L·B.
func lowerTimes(team *Team, l, b, c Matrix[float64]) {
	for i, width := range lowerBands(l.Rows) {
		Gemm(team, 1, l.Block(i, 0, width, i+width), b.Block(0, 0, i+width, b.Cols), 0, c.Block(i, 0, width, c.Cols))
	}
}

// timesLower sets C = A·L.
func timesLower(team *Team, a, l, c Matrix[float64]) {
	for j, width := range lowerBands(l.Rows) {
		Gemm(team, 1, a.from(0, j), l.Block(j, j, l.Rows-j, width), 0, c.Block(0, j, c.Rows, width))
	}
}
