package kernels

import "math"

// The rows of a tall member need not be interleaved to form its normal equations. Tiles read them where
// they lie, and prefetch the next member's. Only the sums then go across the lanes.

// sumsWhereTheyLie reports whether that is quicker.
func (p *ridgeMembers[S]) sumsWhereTheyLie() bool {
	const fewestRows, fewestEntries = 12, 96
	rows, cols, targets := p.a.Rows, p.a.Cols, p.b.Cols
	lie := p.tall() && p.a.liesByRows() && p.b.liesByRows()
	return lie && FitsNormalEquations(cols, targets) && rows >= fewestRows && rows*(cols+targets) >= fewestEntries
}

// sumEachMember sets both triangles of gram to AᵀA, and right to AᵀB.
func sumEachMember[T, S Float](g *group[T], p ridgeMembers[S], gram, right laneMatrix[T]) {
	shape := sumsShape[T]{n: right.rows, k: right.cols, withGram: true}
	size := shape.size()
	memory := g.plain(g.count, size).Data
	if height := shape.bandHeight(p.a.Rows); height == p.a.Rows {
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
	nextA, nextB := lookAhead(a.Matrix, tiles), lookAhead(b.Matrix, tiles)
	left, right := newMemberReader[T](a), newMemberReader[T](b)
	defer left.room.Release()
	defer right.room.Release()
	tiler := crossTiler[T]{micro: microFor[T]()}
	for k := range a.Count {
		sums.gram.Data, sums.cross.Data = grams[k*len(sums.memory):], crosses[k*len(sums.memory):]
		tiler.nextA, tiler.nextB = nextA.after(k*a.Stride*sizeOf[S]()), nextB.after(k*b.Stride*sizeOf[S]())
		tiler.add(&sums, left.read(k), right.read(k))
	}
}

// A memberReader gives each member of a batch as a tile can read it: where it lies, or else as a copy.
type memberReader[T, S Float] struct {
	members       Batch[S]
	entries       []T // those of the members, if they have the precision T
	span          int // of what tiles read of one
	inPlace, copy Matrix[T]
	room          Scratch[T]
}

func newMemberReader[T, S Float](b Batch[S]) memberReader[T, S] {
	r := memberReader[T, S]{members: b, span: (b.Rows-1)*b.RowStride + roundUp(b.Cols, tileCols[T]())}
	if same, ok := any(&b.Data).(*[]T); ok && b.liesByRows() {
		r.entries = *same
	}
	r.room = NewScratch[T](b.Rows*b.Cols + tileCols[T]())
	r.inPlace, r.copy = RowMajor[T](nil, b.Rows, b.Cols, b.RowStride), RowMajor(r.room.Data, b.Rows, b.Cols, b.Cols)
	return r
}

func (r *memberReader[T, S]) read(k int) *Matrix[T] {
	start := k * r.members.Stride
	switch {
	case start+r.span <= len(r.entries):
		r.inPlace.Data = r.entries[start:]
		return &r.inPlace
	case sizeOf[T]() != sizeOf[S]() && r.members.liesByRows() && r.members.RowStride == r.members.Cols:
		convert(r.copy.Data, r.members.Data[start:][:r.copy.Rows*r.copy.Cols])
	default:
		Copy(nil, r.copy, r.members.member(k))
	}
	return &r.copy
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
