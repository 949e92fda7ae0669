package kernels

import "math"

// The rows of a tall member need not be interleaved to form its normal equations. Tiles read them where
// they lie, and prefetch the next member's. Only the sums then go across the lanes.

// sumsWhereTheyLie reports whether that is quicker.
func (p *ridgeMembers[S]) sumsWhereTheyLie() bool {
	const fewestRows, fewestEntries = 12, 96
	rows, cols, targets := p.a.Rows, p.a.Cols, p.b.Cols
	lie := p.tall() && p.a.liesByRows() && p.b.liesByRows()
	return lie && fitsBands(cols, targets) && rows >= fewestRows && rows*(cols+targets) >= fewestEntries
}

// sumEachMember sets both triangles of gram to AᵀA, and right to AᵀB.
func sumEachMember[T, S Float](g *group[T], p ridgeMembers[S], gram, right laneMatrix[T]) {
	shape := sumsShape[T]{n: right.rows, k: right.cols, withGram: true}
	size := shape.size()
	memory := g.plain(g.count, size).Data
	if oneBand := shape.bandHeight(p.a.Rows) == p.a.Rows; oneBand {
		fillShortSums(shape, memory, p.a, p.b)
	} else {
		for k := range g.count {
			sums := shape.in(memory[k*size:])
			fillSums(&sums, p.a.member(k), p.b.member(k))
		}
	}
	first := shape.in(memory)
	interleaveGrams(g, gram, Batch[T]{first.gram, g.count, size})
	interleaveInto(g, right, Batch[T]{first.cross, g.count, size})
}

// fillShortSums is fillSums for members of one band each, whose sums lie one after another in memory.
func fillShortSums[T, S Float](shape sumsShape[T], memory []T, a, b Batch[S]) {
	clear(memory)
	sums, tiles := shape.in(memory), shape.tileCount()
	grams, crosses := sums.gram.Data, sums.cross.Data
	left, right := newMemberReader[T](a, tiles), newMemberReader[T](b, tiles)
	defer left.release()
	defer right.release()
	tiler := crossTiler[T]{micro: microFor[T]()}
	for k := range a.Count {
		sums.gram.Data, sums.cross.Data = grams[k*len(sums.memory):], crosses[k*len(sums.memory):]
		tiler.nextA, tiler.nextB = left.after(k), right.after(k)
		tiler.add(&sums, left.read(k), right.read(k))
	}
}

// interleaveGrams fills both triangles of the column-major gram from the members' lower ones.
func interleaveGrams[T Float](g *group[T], gram laneMatrix[T], lower Batch[T]) {
	if g.width == 1 {
		Copy(nil, gram.lane(0).T(), lower.Matrix)
		g.micro.transposeTriangle(gram.lane(0).T(), lower.Matrix, Lower)
		return
	}
	// Row i of each goes above the diagonal, down column i, and is mirrored from there.
	for i := range gram.rows {
		length := min(roundUp(i+1, 4), gram.rows) // whole blocks are transposed quickest
		g.micro.transposeInto(RowMajor(gram.entry(0, i), length, g.count, g.width), lower.across(i, length))
	}
	g.mirrorLower(gram.t())
}

// boundTargets is measureTargets with no search of most members. The length of all of B bounds its entries from
// above. Each column b has one of at least |Aᵀb|∞/(|a|·√rows), with a the longest column of A.
func boundTargets[T, S Float](g *group[T], p ridgeMembers[S], gram, right laneMatrix[T], estimates []RidgeEstimate) {
	b := p.b
	// Only A lies between the rows of a B that is beside it, and it can but raise the bound.
	besideA := p.a.RowStride == b.RowStride && b.RowStride == p.a.Cols+b.Cols && p.a.Stride == b.Stride &&
		&p.a.Data[p.a.Cols] == &b.Data[0]
	if b.RowStride != b.Cols && !besideA {
		measureTargets(b, estimates)
		return
	}
	longest, least, largest := g.perLane(), g.perLane(), g.perLane()
	g.findLargest(longest, gram.diagonal())
	g.fill(least, T(math.Inf(1)))
	for j := range right.cols {
		g.findLargest(largest, right.column(0, j))
		for k, entry := range largest[:g.count] {
			least[k] = min(least[k], entry*entry)
		}
	}
	for k := range estimates {
		entries := b.Data[k*b.Stride:][:(b.Rows-1)*b.RowStride+b.Cols]
		above, below := float64(Dot(entries, entries)), float64(least[k])/(float64(longest[k])*float64(b.Rows))
		if !estimates[k].boundTargets(below, above) {
			measureTargets(b.members(k, k+1), estimates[k:k+1])
		}
	}
}
