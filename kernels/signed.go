package kernels

import "math"

// signedLeaf is the largest order that signedCholesky factors entry by entry.
const signedLeaf = 18

// A signedFactor is L·J·Lᵀ, where L is lower triangular and J is a diagonal of signs. By Sylvester's
// law of inertia, it has as many positive eigenvalues as J has.
type signedFactor struct {
	l     Matrix[float64] // row-major
	signs []float64
}

// factor overwrites the lower triangle of a symmetric matrix with L, and uses the upper one as room.
// It does not pivot, so L may be long, or not finite.
func (f signedFactor) factor(team *Team) {
	n := f.l.Rows
	if n <= signedLeaf {
		f.factorByEntries()
		return
	}
	h := splitPoint(n)
	first := signedFactor{f.l.Block(0, 0, h, h), f.signs[:h]}
	first.factor(team)

	// With W = L₁₁⁻¹·A₂₁ᵀ, L₂₁ = WᵀJ and what is left is A₂₂ − L₂₁·W.
	below, w := f.l.Block(h, 0, n-h, h), f.l.Block(0, h, h, n-h)
	SolveTriangular(team, Lower, first.l, below.T())
	Copy(team, w, below.T())
	if first.countPositive() < h {
		MultiplyEntries(below, below, RowMajor(first.signs, n-h, h, 0))
	}
	rest := signedFactor{f.l.from(h, h), f.signs[h:]}
	GemmTriangle(team, Lower, -1, below, w, 1, rest.l)
	rest.factor(team)
}

func (f signedFactor) factorByEntries() {
	var signed [signedLeaf]float64 // row j of L·J
	for j := range f.l.Rows {
		row := f.l.Row(j)
		for q, entry := range row[:j] {
			signed[q] = entry * f.signs[q]
		}
		pivot := row[j] - Dot(row[:j], signed[:])
		f.signs[j], row[j] = math.Copysign(1, pivot), math.Sqrt(math.Abs(pivot))
		inverse := f.signs[j] / row[j]
		for i := j + 1; i < f.l.Rows; i++ {
			later := f.l.Row(i)
			later[j] = (later[j] - Dot(later[:j], signed[:])) * inverse
		}
	}
}

func (f signedFactor) countPositive() (count int) {
	for _, sign := range f.signs {
		if sign > 0 {
			count++
		}
	}
	return count
}

// squares returns |L|_F², to which the rounding of the factorisation is proportional.
func (f signedFactor) squares() (sum float64) {
	for i := range f.l.Rows {
		row := f.l.Row(i)[:i+1]
		sum += Dot(row, row)
	}
	return sum
}

// solve overwrites each row x of a row-major matrix with (L·J·Lᵀ)⁻¹x.
func (f signedFactor) solve(team *Team, x Matrix[float64]) {
	SolveTriangular(team, Lower, f.l, x.T())
	MultiplyEntries(x, x, RowMajor(f.signs, x.Rows, x.Cols, 0))
	SolveTriangular(team, Upper, f.l.T(), x.T())
}
