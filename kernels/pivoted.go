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
	// traceLeeway allows for a level of noise, which has many eigenvalues of one size.
	traceLeeway = 128
)

// PivotedCholesky factors a positive semi-definite A as far as its rank r. It reads
// the upper triangle of the row-major A, and overwrites that of its first r rows with
// R, where A[order, order] ≈ RᵀR.
//
// Column j is a pivot only while what is left of its diagonal entry exceeds floors[j],
// which must be positive. Of the columns that are furthest above their floors it takes
// one that is nearly the largest.
//
// It also stops once what is left has a 2-norm of about negligible², which may be 0. The squared lengths
// of the last rows are samples of that norm. The trace bounds it, and may be only traceLeeway times as much.
func PivotedCholesky[T Float](team *Team, a Matrix[T], floors []float64, negligible float64) (order []int, rank int) {
	n := a.Rows
	p := pivoting[T]{a: a, order: make([]int, n), pivots: make([]int, n), owed: make([]T, n), floors: slices.Clone(floors)}
	for j := range n {
		p.order[j] = j
		p.owed[j] = -*a.At(j, j)
	}
	shortRows := 0
	for rank < n {
		team.Check()
		first := rank
		for ; rank < min(first+pivotPanel, n); rank++ {
			pivot, found := p.choose(rank)
			if !found || shortRows >= rowSamples && p.trace(rank) <= traceLeeway*negligible*negligible {
				p.orderColumns(team, rank)
				return p.order, rank
			}
			p.exchange(first, rank, pivot)
			p.eliminate(first, rank)
			shortRows++
			if row := a.Row(rank)[rank:]; !(float64(Dot(row, row)) < negligible*negligible) {
				shortRows = 0
			}
		}
		panel := a.Block(first, rank, rank-first, n-rank)
		Syrk(team, Upper, -1, panel.T(), 1, a.Block(rank, rank, n-rank, n-rank))
	}
	p.orderColumns(team, rank)
	return p.order, rank
}

// pivoting is the state of PivotedCholesky.
type pivoting[T Float] struct {
	a       Matrix[T]
	order   []int
	owed    []T       // minus the diagonal of the Schur complement, so that a kernel can add squares to it
	floors  []float64 // in the same order
	pivots  []int     // the column that each step exchanged with its own
	weights [pivotPanel]T
	// A pivot must reach least, and exceed enough times its floor. Entries only fall, so both hold until none does.
	least, enough float64
}

// choose returns the next pivot among the columns from k on.
func (p *pivoting[T]) choose(k int) (pivot int, found bool) {
	if k > 0 {
		if pivot, found = p.nearest(k); found {
			return pivot, true
		}
	}
	p.lowerThresholds(k)
	return p.nearest(k)
}

func (p *pivoting[T]) nearest(k int) (pivot int, found bool) {
	for j, owed := range p.owed[k:] {
		if left := -float64(owed); left >= p.least && left > p.enough*p.floors[k+j] {
			return k + j, true
		}
	}
	return 0, false
}

func (p *pivoting[T]) lowerThresholds(k int) {
	owed, floors := p.owed[k:], p.floors[k:len(p.owed)]
	best := 0.0
	for j, entry := range owed {
		if left := -float64(entry); left > best*floors[j] {
			best = left / floors[j]
		}
	}
	p.enough = max(1, best/pivotLeeway)
	largest := 0.0
	for j, entry := range owed {
		if left := -float64(entry); left > largest && left > p.enough*floors[j] {
			largest = left
		}
	}
	p.least = pivotShare * largest
}

// trace returns that of what is left, in the columns from k on.
func (p *pivoting[T]) trace(k int) (sum float64) {
	for _, owed := range p.owed[k:] {
		sum -= float64(owed)
	}
	return sum
}

// exchange swaps the rows and the columns k ≤ j, from row first down. The diagonal is kept in p.owed alone.
func (p *pivoting[T]) exchange(first, k, j int) {
	p.pivots[k] = j
	if j == k {
		return
	}
	p.order[k], p.order[j] = p.order[j], p.order[k]
	p.owed[k], p.owed[j] = p.owed[j], p.owed[k]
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
	swapVectors(rowK[j+1:], rowJ[j+1:])
}

// orderColumns does in each panel's rows of R the exchanges of columns that came after it, all in one pass.
func (p *pivoting[T]) orderColumns(team *Team, rank int) {
	const gatheringCost = 16 // in multiply-adds
	a, pivots := p.a, p.pivots[:rank]
	team.forWork(gatheringCost*rank*a.Cols).For((rank-1)/pivotPanel, func(panel int) {
		end := (panel + 1) * pivotPanel
		sources := make([]int, a.Cols-end)
		for j := range sources {
			sources[j] = j
		}
		for k, j := range pivots[end:] {
			sources[k], sources[j-end] = sources[j-end], sources[k]
		}
		old := NewScratch[T](len(sources))
		defer old.Release()
		for i := end - pivotPanel; i < end; i++ {
			row := a.Row(i)[end:]
			copy(old.Data, row)
			gatherEntries(row, old.Data, sources)
		}
	})
}

// gatherEntries sets dst[j] to src[order[j]].
func gatherEntries[T Float](dst, src []T, order []int) {
	dst = dst[:len(order)]
	for j, at := range order {
		dst[j] = src[at]
	}
}

// eliminate makes row k of R. The rows before first have been taken from A already.
func (p *pivoting[T]) eliminate(first, k int) {
	root := T(math.Sqrt(float64(-p.owed[k])))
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
	microFor[T]().block.addSquares(1, len(row), &row[0], 0, &p.owed[k+1])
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
			gatherEntries(dst.Row(i), src.Row(i), order)
		}
	})
}
