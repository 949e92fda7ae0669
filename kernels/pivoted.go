package kernels

import (
	"math"
	"slices"
)

const (
	// pivotPanel is the number of pivots between two updates of the trailing matrix.
	pivotPanel = 48
	// pivotLeeway is how far a pivot may fall short of the best, both relative to their floors.
	pivotLeeway = 16
	// pivotShare is the share of the largest candidate from which the nearest is taken, to save an exchange.
	pivotShare = 0.5
)

// PivotedCholesky factors a positive semi-definite A as far as its rank r. It reads
// the upper triangle of the row-major A, and overwrites that of its first r rows with
// R, where A[order, order] ≈ RᵀR.
//
// Column j is a pivot only while what is left of its diagonal entry exceeds floors[j],
// which must be positive. Of the columns that are furthest above their floors it takes
// one that is nearly the largest.
func PivotedCholesky[T Float](team *Team, a Matrix[T], floors []float64) (order []int, rank int) {
	n := a.Rows
	p := pivoting[T]{a: a, order: make([]int, n), left: make([]T, n), floors: slices.Clone(floors)}
	for j := range n {
		p.order[j] = j
		p.left[j] = *a.At(j, j)
	}
	for rank < n {
		team.Check()
		first := rank
		for ; rank < min(first+pivotPanel, n); rank++ {
			pivot, found := p.choose(rank)
			if !found {
				p.exchangeAbove(first, rank)
				return p.order, rank
			}
			p.exchange(first, rank, pivot)
			p.eliminate(first, rank)
		}
		p.exchangeAbove(first, rank)
		panel := a.Block(first, rank, rank-first, n-rank)
		Syrk(team, Upper, -1, panel.T(), 1, a.Block(rank, rank, n-rank, n-rank))
	}
	return p.order, rank
}

// pivoting is the state of PivotedCholesky.
type pivoting[T Float] struct {
	a       Matrix[T]
	order   []int
	left    []T       // the diagonal of the Schur complement
	floors  []float64 // in the same order
	pivots  [pivotPanel]int
	weights [pivotPanel]T
}

// choose returns the next pivot among the columns from k on.
func (p *pivoting[T]) choose(k int) (pivot int, found bool) {
	left, floors := p.left[k:], p.floors[k:len(p.left)]
	best := 0.0
	for j, entry := range left {
		if float64(entry) > best*floors[j] {
			best = float64(entry) / floors[j]
		}
	}
	enough := max(1, best/pivotLeeway)
	var largest T
	for j, entry := range left {
		if entry > largest && float64(entry) > enough*floors[j] {
			largest = entry
		}
	}
	for j, entry := range left {
		if entry >= pivotShare*largest && float64(entry) > enough*floors[j] {
			return k + j, true
		}
	}
	return 0, false
}

// exchange swaps the rows and the columns k ≤ j, from row first down. The diagonal is kept in p.left alone.
func (p *pivoting[T]) exchange(first, k, j int) {
	p.pivots[k-first] = j
	if j == k {
		return
	}
	p.order[k], p.order[j] = p.order[j], p.order[k]
	p.left[k], p.left[j] = p.left[j], p.left[k]
	p.floors[k], p.floors[j] = p.floors[j], p.floors[k]
	for i := first; i < k; i++ {
		row := p.a.Row(i)
		row[k], row[j] = row[j], row[k]
	}
	rowK, rowJ := p.a.Row(k), p.a.Row(j)
	for i := k + 1; i < j; i++ {
		mirrored := p.a.At(i, j)
		rowK[i], *mirrored = *mirrored, rowK[i]
	}
	for i := j + 1; i < len(rowK); i++ {
		rowK[i], rowJ[i] = rowJ[i], rowK[i]
	}
}

// exchangeAbove does a panel's exchanges of columns in the rows above it, a row at a time.
func (p *pivoting[T]) exchangeAbove(first, end int) {
	for i := range first {
		row := p.a.Row(i)
		for step, j := range p.pivots[:end-first] {
			if k := first + step; j != k {
				row[k], row[j] = row[j], row[k]
			}
		}
	}
}

// eliminate makes row k of R. The rows before first have been taken from A already.
func (p *pivoting[T]) eliminate(first, k int) {
	root := T(math.Sqrt(float64(p.left[k])))
	*p.a.At(k, k) = root
	row := p.a.Row(k)[k+1:]
	if len(row) == 0 {
		return
	}
	weights := p.weights[:k-first]
	for i := range weights {
		weights[i] = *p.a.At(first+i, k)
	}
	microFor[T]().addRows(-1, p.a.Block(first, k+1, k-first, len(row)), weights, row)
	scaleVector(row, 1/root)
	left := p.left[k+1:][:len(row)]
	for j, entry := range row {
		left[j] -= entry * entry
	}
}

// GatherColumns sets column j of dst to column order[j] of src. Either both are
// row-major or both are column-major.
func GatherColumns[T Float](team *Team, dst, src Matrix[T], order []int) {
	if dst.ColStride != 1 || src.ColStride != 1 {
		team.RowRanges(dst.Cols, dst.Rows, func(lo, hi int) {
			for j := lo; j < hi; j++ {
				copy(dst.column(j), src.column(order[j]))
			}
		})
		return
	}
	team.RowRanges(dst.Rows, dst.Cols, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			to, from := dst.Row(i), src.Row(i)
			for j, column := range order {
				to[j] = from[column]
			}
		}
	})
}
