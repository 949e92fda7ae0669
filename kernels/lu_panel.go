package kernels

import "math"

// luLeaf is the widest part of a panel that is factored a column at a time.
const luLeaf = 2 * tileRows

// A luPanel is a column-major copy of the columns that have given pivots, from their first step down.
type luPanel[T Float] struct {
	Matrix[T]
	first int
	// taken holds the place in A of each.
	taken []int
}

// factorPanel takes what pivots it can, and moves their columns to the front. It exchanges rows within those
// alone, and leaves the other columns as they were.
func (e *elimination[T]) factorPanel(columns span) {
	if columns.size() == 0 {
		return
	}
	rest := e.a.from(e.rank, 0)
	room, scratch := scratchColumns[T](rest.Rows, columns.size())
	defer scratch.Release()
	panel := luPanel[T]{Matrix: room, first: e.rank, taken: make([]int, 0, columns.size())}
	for lo := columns.lo; lo < columns.hi; lo += luLeaf {
		done, width := len(panel.taken), min(luLeaf, columns.hi-lo)
		leaf := panel.Block(0, done, panel.Rows, width)
		Copy(nil, leaf, rest.Block(0, lo, rest.Rows, width))
		for step := range done {
			swapAcross(leaf, step, e.pivots[panel.first+step]-panel.first)
		}
		subtractPanel(e.team, panel.Block(0, 0, panel.Rows, done), leaf)
		e.factorLeaf(&panel, span{lo, lo + width})
	}

	var exchanges []exchange
	for step, from := range panel.taken {
		if to := panel.first + step; from != to {
			exchanges = append(exchanges, e.choice.exchange(to, from))
		}
	}
	e.exchangeColumns(nil, exchanges)
	count := len(panel.taken)
	Copy(nil, rest.Block(0, e.rank, rest.Rows, count), panel.Block(0, 0, rest.Rows, count))
	e.rank += count
}

// factorLeaf takes the copies of some columns, which follow those that are taken. It brings each up to date when its turn comes.
func (e *elimination[T]) factorLeaf(panel *luPanel[T], columns span) {
	micro, done := microFor[T](), len(panel.taken)
	leaf := panel.Block(done, done, panel.Rows-done, columns.size())
	for at := range leaf.Cols {
		j := len(panel.taken) - done
		column, step := leaf.column(j), panel.first+done+j
		if at != j {
			copy(panel.column(done+j), panel.column(done+at))
		}
		substituteUnit(&leaf, column[:j])
		if j > 0 {
			micro.axpys(j, len(column)-j, &leaf.Data[j], leaf.ColStride, &column[0], -1, &column[j])
		}
		place, size := findPivot(column[j:])
		if !e.choice.accepts(step, columns.lo+at, size) {
			continue
		}
		e.pivots[step] = step + place
		swapAcross(panel.Block(0, 0, panel.Rows, done+leaf.Cols), done+j, done+j+place)
		micro.scale(1/column[j], column[j+1:])
		panel.taken = append(panel.taken, columns.lo+at)
	}
}

// swapAcross exchanges two rows of a column-major matrix.
func swapAcross[T Float](m Matrix[T], i, k int) {
	for at := 0; at < m.Cols*m.ColStride; at += m.ColStride {
		m.Data[at+i], m.Data[at+k] = m.Data[at+k], m.Data[at+i]
	}
}

// substituteUnit overwrites a short x with L⁻¹x, for the unit triangle at the top of a column-major leaf.
func substituteUnit[T Float](leaf *Matrix[T], x []T) {
	for j, known := range x {
		column := leaf.Data[j*leaf.ColStride:][:len(x)]
		for i := j + 1; i < len(x); i++ {
			x[i] -= column[i] * known
		}
	}
}

// findPivot returns an entry of the greatest magnitude, and that magnitude. It searches a long x as the rows of a matrix.
func findPivot[T Float](x []T) (place int, size float64) {
	const width, fewestRows = 16, 3
	rows := len(x) / width
	if rows < fewestRows {
		return largestPlace(x)
	}
	scratch := NewScratch[T](width + len(x)%width)
	defer scratch.Release()
	candidates := scratch.Data
	clear(candidates)
	keepLarger(candidates, RowMajor(x, rows, width, width))
	copy(candidates[width:], x[rows*width:])
	place, size = largestPlace(candidates)
	if place >= width {
		return place + (rows-1)*width, size
	}
	for best := candidates[place]; size > 0 && x[place] != best; {
		place += width
	}
	return place, size
}

// largestPlace returns the first entry of the greatest magnitude, and that magnitude. It passes over NaN.
func largestPlace[T Float](x []T) (place int, size float64) {
	var above, below T
	for i, entry := range x {
		if entry > above || entry < below {
			size = math.Abs(float64(entry))
			place, above, below = i, T(size), T(-size)
		}
	}
	return place, size
}
