package kernels

import (
	"math"
	"slices"
)

// A pivotedQR is Householder QR of A that takes about the longest remaining column next, and stops at the rank.
// The slices with an entry for each column follow it to its place.
type pivotedQR struct {
	team *Team
	a    Matrix[float64]     // column-major
	both Reflectors[float64] // over A and the columns of B beside it, which become QᵀB
	// order is where each column came from, and heights how many of its entries belong to R.
	order, heights []int
	// squares are the columns' squared lengths. rests are those of what is not yet in R, or 0 once
	// a column has dropped out, and checked what they were when last summed.
	squares, rests, checked []float64
	work                    []float64
	// negligible is the share of its length at which a column drops out.
	negligible float64
	// pivotsRows keeps the errors in each row relative to its own length (Powell and Reid, 1969).
	pivotsRows bool
}

// pivotWeight returns about square^(−1/16), by which the squared rest of a column competes. Once a is a pivot, b and
// a + b have the same rest. The shorter must win: the longer can then drop out, beside its own length.
func pivotWeight(square float64) float64 {
	const one = 1023 << 52 // the bits of 1, which grow about as a logarithm does
	return math.Float64frombits(one + one/16 - math.Float64bits(square)/16)
}

// finished reports whether every column is a pivot or has dropped out.
func (p *pivotedQR) finished(rank int) bool { return rank == p.a.Rows || slices.Max(p.rests) == 0 }

// start readies the other slices, given squares.
func (p *pivotedQR) start() {
	for j, square := range p.squares {
		p.order[j], p.heights[j] = j, 0
		p.rests[j], p.checked[j] = square, square
	}
}

// factorSingly takes up to so many pivots, given squares, and returns how many it found.
func (p *pivotedQR) factorSingly(most int) (rank int) {
	p.start()
	pivot := 0
	for j, square := range p.squares {
		if square > p.squares[pivot] {
			pivot = j
		}
	}
	micro := microFor[float64]()
	for ; rank < most && p.rests[pivot] > 0; rank++ {
		p.team.Check()
		p.swapColumns(rank, pivot)
		if p.pivotsRows {
			raiseLargest(p.both.v.from(rank, rank), 0)
		}
		v := p.a.column(rank)[rank:]
		var beta float64
		beta, p.both.tau[rank] = micro.reflector(v)
		p.reflectRest(rank)
		v[0], p.heights[rank] = beta, rank+1 // the reflector has served
		pivot = p.downdate(rank)
	}
	return rank
}

// reflectRest applies reflector j to the columns after it.
func (p *pivotedQR) reflectRest(j int) {
	rest := p.both.v.from(0, j+1)
	if rest.Rows*rest.Cols <= 2*entriesPerTask {
		p.both.reflectBy(j, rest, p.work)
		return
	}
	p.team.Ranges(rest.Cols, roundUp(ceilDiv(entriesPerTask, rest.Rows), 4), func(lo, hi int) {
		p.both.reflectBy(j, rest.Block(0, lo, rest.Rows, hi-lo), p.work[lo:])
	})
}

// downdate takes a finished row from the rests, and returns the next pivot.
func (p *pivotedQR) downdate(row int) (pivot int) {
	const halfTheDigits = 0x1p-26
	negligibleSquare := square(p.negligible)
	data, stride, largest := p.a.Data[row:], p.a.ColStride, 0.0
	p.rests[row], pivot = 0, row
	for j := row + 1; j < len(p.rests); j++ {
		rest := p.rests[j]
		if rest == 0 {
			continue
		}
		rest -= data[j*stride] * data[j*stride]
		if rest <= halfTheDigits*p.checked[j] {
			below := p.a.column(j)[row+1:]
			rest = Dot(below, below)
			p.checked[j] = rest
		}
		if rest <= negligibleSquare*p.squares[j] {
			rest = 0
		}
		p.rests[j], p.heights[j] = rest, row+1
		if score := rest * pivotWeight(p.squares[j]); score > largest {
			pivot, largest = j, score
		}
	}
	return pivot
}

// raiseLargest swaps to the top of the column-major M the row that has the largest entry of column j, and returns which that was.
func raiseLargest(m Matrix[float64], j int) (best int) {
	best, _ = largestPlace(m.column(j))
	for at := 0; at < m.Cols*m.ColStride; at += m.ColStride {
		m.Data[at], m.Data[at+best] = m.Data[at+best], m.Data[at]
	}
	return best
}

func (p *pivotedQR) swapColumns(i, j int) {
	if i == j {
		return
	}
	swapVectors(p.a.column(i), p.a.column(j))
	p.order[i], p.order[j] = p.order[j], p.order[i]
	p.heights[i], p.heights[j] = p.heights[j], p.heights[i]
	p.squares[i], p.squares[j] = p.squares[j], p.squares[i]
	p.rests[i], p.rests[j] = p.rests[j], p.rests[i]
	p.checked[i], p.checked[j] = p.checked[j], p.checked[i]
}

// extractRows sets the row-major r, which has a row for each pivot, to R.
func (p *pivotedQR) extractRows(r Matrix[float64]) {
	Copy(nil, r, p.a.Block(0, 0, r.Rows, r.Cols))
	for j, height := range p.heights {
		for i := height; i < r.Rows; i++ {
			r.Data[i*r.RowStride+j] = 0
		}
	}
}
