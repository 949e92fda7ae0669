package kernels

import "math"

// A Batch is Count matrices of one shape, Stride elements apart. Its Matrix is the first.
type Batch[T Float] struct {
	Matrix[T]
	Count, Stride int
}

// Transposed returns the view with each member transposed.
func (b Batch[T]) Transposed() Batch[T] {
	b.Matrix = b.T()
	return b
}

func (b Batch[T]) present() bool { return b.Count > 0 }

func (b Batch[T]) member(k int) Matrix[T] {
	b.Data = b.Data[k*b.Stride:]
	return b.Matrix
}

// members returns the members [lo, hi), unless the batch is absent.
func (b Batch[T]) members(lo, hi int) Batch[T] {
	if b.present() {
		b.Matrix, b.Count = b.member(lo), hi-lo
	}
	return b
}

// columns returns the columns [lo, hi) of each member, unless the batch is absent.
func (b Batch[T]) columns(lo, hi int) Batch[T] {
	if b.present() {
		b.Matrix = b.Block(0, lo, b.Rows, hi-lo)
	}
	return b
}

func (b Batch[T]) liesByColumns() bool {
	return b.Rows > 1 && (b.Cols == 1 || b.RowStride == 1 && b.ColStride > 1)
}

// runs returns the number and the length of the runs in which both b's members and the lanes lie evenly.
func runs[T, S Float](b Batch[S], lanes laneMatrix[T]) (count, length int) {
	if b.RowStride == b.Cols*b.ColStride && lanes.rowStride == lanes.cols*lanes.colStride {
		return 1, b.Rows * b.Cols
	}
	return b.Rows, b.Cols
}

// across views the first n entries of row i as a matrix with a row for each member.
func (b Batch[T]) across(i, n int) Matrix[T] {
	return Matrix[T]{b.Data[i*b.RowStride:], b.Count, n, b.Stride, b.ColStride}
}

// A group is the working memory for some members that are solved in step.
type group[T Float] struct {
	micro *microKernels[T]
	lanes *laneKernels[T]
	width int // the lanes in an entry, a whole number of vectors
	count int // lanes in use; the others hold zeros
	free  []T
	spare []T // two entries, for any step to use
	// copies is room for two vectors if the members are solved alone, by a CPU that has vector kernels.
	copies []T
}

// newGroup chooses the width for members that take the given entries each. As many vectors as fit in L2 share
// the bookkeeping, which for one would take longer than its arithmetic. One or two members would leave it nearly empty.
func newGroup[T Float](members, entries, threads int) group[T] {
	const groupBytes = 256 << 10
	micro := microFor[T]()
	if members <= 2 {
		return group[T]{micro: micro, lanes: &micro.oneLane, width: 1}
	}
	vector := micro.lanes.width
	widest := max(min(groupBytes/(entries*sizeOf[T]()), mostLanes)/vector, 1) * vector
	groups := roundUp(ceilDiv(members, widest), threads)
	return group[T]{micro: micro, lanes: &micro.lanes, width: roundUp(ceilDiv(members, groups), vector)}
}

// A memberCost is what one member takes.
type memberCost struct {
	entries int // of a group's memory
	reserve int // further entries, which only a few groups use
	work    int // about so many multiply-adds
	apart   int // those of them in which a member has its vectors to itself
}

// eachGroup calls solve on the members [lo, hi) of every group in a batch.
func eachGroup[T Float](team *Team, members int, cost memberCost, solve func(g *group[T], lo, hi int)) {
	const workPerTask = 1 << 17
	const reserveShare = 8 // the reserve is seldom in cache, and counts for little
	threads := min(team.available(), ceilDiv(members*cost.work, workPerTask))
	empty := newGroup[T](members, cost.entries+cost.reserve/reserveShare, threads)
	length := roundUp(ceilDiv(workPerTask, cost.work), empty.width)
	if share := ceilDiv(members, threads); share*cost.apart >= 2*workPerTask { // an idle thread then costs more than empty lanes
		length = min(length, share)
	}
	team.Ranges(members, length, func(first, last int) {
		g := empty
		size := (cost.entries + cost.reserve + 2) * g.width
		scratch := NewScratch[T](size + 2*longestAlone)
		defer scratch.Release()
		if g.width < g.micro.lanes.width {
			g.copies = scratch.Data[size:]
		}
		for lo := first; lo < last; lo += g.width {
			g.count, g.free = min(g.width, last-lo), scratch.Data[:size]
			g.spare = g.vector(2).data
			solve(&g, lo, lo+g.count)
		}
	})
}

// perLane returns a zero for each lane.
func (g *group[T]) perLane() []T {
	zeros := g.free[:g.width:g.width]
	g.free = g.free[g.width:]
	clear(zeros)
	return zeros
}

// laneEntries returns the most that a rows×cols matrix takes of a group's memory.
func laneEntries(rows, cols int) int { return rows*cols + max(rows, cols) }

// matrix returns a row-major matrix with arbitrary contents. Long rows are padded
// to an odd length, which spreads a column over the cache's sets.
func (g *group[T]) matrix(rows, cols int) laneMatrix[T] {
	length := cols
	if cols >= 16 {
		length |= 1
	}
	size := rows * length * g.width
	m := laneMatrix[T]{g.free[:size:size], 0, rows, cols, length * g.width, g.width}
	g.free = g.free[size:]
	return m
}

// zeros returns a column-major matrix of zeros.
func (g *group[T]) zeros(rows, cols int) laneMatrix[T] {
	m := g.matrix(cols, rows)
	clear(m.data)
	return m.t()
}

// vector returns n entries of zeros.
func (g *group[T]) vector(n int) laneVector[T] {
	size := n * g.width
	v := laneVector[T]{g.free[:size:size], 0, n, g.width}
	g.free = g.free[size:]
	clear(v.data)
	return v
}

// constant returns n entries of one value, which all lie in one place.
func (g *group[T]) constant(n int, value T) laneVector[T] {
	v := laneVector[T]{data: g.perLane(), length: n}
	g.fill(v.data, value)
	return v
}

// clone returns a copy of a, by rows.
func (g *group[T]) clone(a laneMatrix[T]) laneMatrix[T] {
	m := g.matrix(a.rows, a.cols)
	for i := range a.rows {
		g.copyVector(m.row(i), a.row(i))
	}
	return m
}

// identity returns ones on the diagonal and zeros elsewhere.
func (g *group[T]) identity(rows, cols int) laneMatrix[T] {
	m := g.zeros(rows, cols)
	for j := range min(rows, cols) {
		g.fill(m.entry(j, j), 1)
	}
	return m
}

// interleave returns the members of src, one in each lane.
func interleave[T, S Float](g *group[T], src Batch[S]) laneMatrix[T] {
	if src.liesByColumns() {
		return interleave(g, src.Transposed()).t()
	}
	dst := g.matrix(src.Rows, src.Cols)
	if g.count < g.width {
		clear(dst.data)
	}
	interleaveInto(g, dst, src)
	return dst
}

// interleaveInto sets the lanes of dst that are in use to the members of src.
func interleaveInto[T, S Float](g *group[T], dst laneMatrix[T], src Batch[S]) {
	if g.width == 1 {
		Copy(nil, dst.lane(0), src.Matrix)
		return
	}
	if src.liesByColumns() {
		dst, src = dst.t(), src.Transposed()
	}
	count, length := runs(src, dst)
	for i := range count {
		copyBlock(g.micro, RowMajor(dst.entry(i, 0), length, g.count, dst.colStride), src.across(i, length).T())
	}
}

// interleaveByRows does so in a row-major matrix, and may take twice its room.
func interleaveByRows[T, S Float](g *group[T], src Batch[S]) laneMatrix[T] {
	if src.liesByColumns() {
		return g.clone(interleave(g, src))
	}
	return interleave(g, src)
}

// zerosLike returns zeros that lie as the members of b do.
func zerosLike[T, S Float](g *group[T], b Batch[S]) laneMatrix[T] {
	if b.liesByColumns() {
		return g.zeros(b.Rows, b.Cols)
	}
	return g.zeros(b.Cols, b.Rows).t()
}

// deinterleave sets each member of dst to its lane of src.
func deinterleave[T, S Float](dst Batch[S], src laneMatrix[T]) {
	if dst.Count == 1 {
		Copy(nil, dst.Matrix, src.lane(0))
		return
	}
	if dst.liesByColumns() {
		dst, src = dst.Transposed(), src.t()
	}
	count, length := runs(dst, src)
	for i := range count {
		run := Matrix[T]{src.entry(i, 0), dst.Count, length, 1, src.colStride}
		copyBlock(microFor[S](), dst.across(i, length), run)
	}
}

// lane views one of the interleaved matrices.
func (m laneMatrix[T]) lane(k int) Matrix[T] {
	return Matrix[T]{m.data[m.origin+k:], m.rows, m.cols, m.rowStride, m.colStride}
}

// inverseRootScale returns a power of two within a factor of 2 of 1/√squares, for a normal number.
func inverseRootScale(squares float64) float64 {
	const bias = 1023
	exponent := int(math.Float64bits(squares)>>52&0x7FF) - bias
	return math.Float64frombits(uint64(bias-exponent>>1) << 52)
}
