package kernels

import "math"

// luLeaf is the widest part of a panel that is factored a column at a time.
const luLeaf = 2 * tileRows

// factorPanel exchanges rows within the panel alone.
func (e *elimination[T]) factorPanel(panel span) bool {
	leaf, scratch := scratchColumns[T](e.a.Rows-panel.lo, luLeaf)
	defer scratch.Release()
	return e.factorPart(panel, panel, leaf)
}

func (e *elimination[T]) factorPart(panel, part span, room Matrix[T]) bool {
	if part.size() > luLeaf {
		mid := part.lo + roundUp(part.size()/2, luLeaf)
		left, right := span{part.lo, mid}, span{mid, part.hi}
		if !e.factorPart(panel, left, room) {
			return false
		}
		e.subtractPanel(left, right)
		return e.factorPart(panel, right, room)
	}
	block := e.a.Block(part.lo, part.lo, e.a.Rows-part.lo, part.size())
	leaf := room.Block(0, 0, block.Rows, block.Cols)
	Copy(nil, leaf, block)
	if !e.factorLeaf(leaf, part.lo) {
		return false
	}
	e.exchangeRows(part, panel)
	Copy(nil, block, leaf)
	return true
}

// factorLeaf takes a column-major copy of the block at (first, first), and brings each column up to date when its turn comes.
func (e *elimination[T]) factorLeaf(leaf Matrix[T], first int) bool {
	micro := microFor[T]()
	for j := range leaf.Cols {
		column := leaf.column(j)
		substituteUnit(&leaf, column[:j])
		if j > 0 {
			micro.axpys(j, len(column)-j, &leaf.Data[j], leaf.ColStride, &column[0], -1, &column[j])
		}
		place, size := largestPlace(column[j:])
		if size == 0 || e.floors != nil && size <= e.floors[first+j] {
			return false
		}
		e.pivots[first+j] = first + j + place
		for at := j; at < leaf.Cols*leaf.ColStride; at += leaf.ColStride {
			leaf.Data[at], leaf.Data[at+place] = leaf.Data[at+place], leaf.Data[at]
		}
		micro.scale(1/column[j], column[j+1:])
	}
	return true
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
