package kernels

import "math"

// With the basis V, S·V = V·H + N·C·Eᵀ, where N is the next block and E picks the last. The columns of Y are V·R.
// The strong directions must keep all their digits, and have an s near 0. So h is taken as 1 + s·q(s), and
//
//	X = Y + S·V·q(H)·R = V·h(H)·R + N·C·Eᵀq(H)·R

// cutRitz is H = Z·diag(values)·Zᵀ, with the shares ZᵀR of each column of Y as a row.
type cutRitz struct {
	values          []float64
	vectors, shares Matrix[float64]
	coupling        blockTriangle // C
}

// isKept gives a Ritz value within the gap to the nearer side.
func isKept(s float64) bool { return s > -0.5 }

// cutFilter is h.
func cutFilter(s float64) float64 {
	if isKept(s) {
		return 1 / (1 + s)
	}
	return 0
}

// cutQuotient is q.
func cutQuotient(s float64) float64 {
	if isKept(s) {
		return -1 / (1 + s)
	}
	return -1 / s
}

// slopeFromKept is that of q's chord from 0, the upper edge of the gap.
func slopeFromKept(s float64) float64 {
	if isKept(s) {
		return 1 / (1 + s)
	}
	return (cutQuotient(s) + 1) / s
}

// slopeFromDropped is that of its chord from −1, the lower edge.
func slopeFromDropped(s float64) float64 {
	if isKept(s) {
		return (cutQuotient(s) - 1) / (s + 1)
	}
	return -1 / s
}

// weighed returns f(values) times the shares of column j.
func (r cutRitz) weighed(f func(float64) float64, j int) []float64 {
	weights := make([]float64, len(r.values))
	for i, share := range r.shares.Row(j) {
		weights[i] = f(r.values[i]) * share
	}
	return weights
}

// outflow returns C·Eᵀ·Z times the weights.
func (r cutRitz) outflow(weights []float64) (flow [WidestKrylovBlock]float64) {
	w := r.shares.Rows
	for j := range w {
		last := Dot(r.vectors.Row(len(weights)-w+j), weights)
		for i := range j + 1 {
			flow[i] += r.coupling[i][j] * last
		}
	}
	return flow
}

// worstError estimates the greatest relative error of a column. Along an eigenvector of S, it is the share of N
// times the outflow under the slopes of q's chords from that eigenvalue. Those from the edges of the gap give the most.
func (r cutRitz) worstError() (worst float64) {
	for j := range r.shares.Rows {
		squares := SumOfSquares(r.weighed(cutFilter, j))
		for _, slope := range [...]func(float64) float64{slopeFromKept, slopeFromDropped} {
			flow := r.outflow(r.weighed(slope, j))
			if missed := SumOfSquares(flow[:]); missed != 0 {
				worst = max(worst, missed/squares)
			}
		}
	}
	return math.Sqrt(worst)
}

// coordinates returns those of X in the basis, with its next block.
func (r cutRitz) coordinates(lengths []float64) Matrix[float64] {
	size, w := len(r.values), len(lengths)
	rows := RowMajor(make([]float64, w*(size+w)), w, size+w, size+w)
	for j, length := range lengths {
		row := rows.Row(j)
		Gemv(nil, 1, r.vectors, r.weighed(cutFilter, j), row[:size])
		flow := r.outflow(r.weighed(cutQuotient, j))
		copy(row[size:], flow[:])
		scaleVector(row, length)
	}
	return rows.T()
}
