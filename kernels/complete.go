package kernels

import "math"

// A complete orthogonal decomposition gives the least-squares solution of minimum norm:
//
//	A·P = Q·(R + E), by Householder QR that stops at the rank r, where R is r×n and E is dropped
//	Rᵀ = Z·S, where S is an r×r triangle with the singular values that are kept
//	X = P·Z·S⁻ᵀ·(the first r rows of QᵀB), or under a penalty the ridge solution for Sᵀ in place of its inverse
//
// The longest column goes first, and a column drops out once the rest of it is noise beside its own
// length. So the rounding of a long column never outweighs a short one (Hough and Vavasis, 1997).

// FitsSmallLeastSquares reports whether problems of a shape suit [SmallLeastSquares] at any rank. It takes its targets singly.
func FitsSmallLeastSquares(rows, cols, targets int) bool {
	const fewTargets = 32
	fewEntries := 3200 // of B and X
	if rows < cols {   // whose other routes cost more
		fewEntries *= 2
	}
	return targets <= max(min(rows, cols), fewTargets) || (rows+cols)*targets <= fewEntries
}

// SmallLeastSquares solves each member's problem in float64. A and B are finite and in
// range. Nothing is checked: the estimates say which X to trust. Members that outgrow the
// cache go one after another, in memory from the workspace. None is solved if that refuses.
func SmallLeastSquares[S Float](team *Team, workspace Workspace[float64], a, b, x Batch[S], plan RankPlan,
	estimates []RankEstimate,
) {
	const workPerTask, cachedEntries = 1 << 17, 1 << 19
	m, n, k := a.Rows, a.Cols, b.Cols
	if plan.AcrossLanes {
		leastSquaresAcrossLanes(team, a, b, x, plan, estimates)
		return
	}
	solveMembers := func(room Workspace[float64], lo, hi int) {
		c := newComplete(team, room, m, n, k, plan)
		for member := lo; member < hi && c != nil; member++ {
			Copy(team, c.a, a.member(member))
			Copy(nil, c.b, b.member(member))
			if c.solve() {
				scatterRows(x.member(member), c.x, c.order)
				measureShortRows(c, a.member(member))
			}
			estimates[member] = c.RankEstimate
		}
	}
	if m*n > cachedEntries {
		solveMembers(workspace, 0, a.Count)
		return
	}
	team.Ranges(a.Count, ceilDiv(workPerTask, m*(n+k)*min(m, n)+4096), func(lo, hi int) {
		var scratch Scratch[float64]
		solveMembers(func(size int) []float64 {
			scratch = NewScratch[float64](size)
			return scratch.Data
		}, lo, hi)
		scratch.Release()
	})
}

// A complete is the working memory for one decomposition at a time. Its matrices are column-major.
type complete struct {
	RankEstimate
	pivotedQR
	plan       RankPlan
	b, x       Matrix[float64]
	z, zRoom   Reflectors[float64] // Rᵀ, and then its reflectors
	corner     []float64           // room for S
	rowSquares []float64
}

// newComplete returns nil if there is no room.
func newComplete(team *Team, room Workspace[float64], m, n, k int, plan RankPlan) *complete {
	short, down, across := min(m, n, plan.MostRank), PaddedStride[float64](m), PaddedStride[float64](n)
	c := &complete{plan: plan}
	parts := room.borrow((n+k)*down, k*across, short*across, short*short, short, short, n+k, n, n, n, m)
	if parts == nil {
		return nil
	}
	both := RowMajor(parts[0], n+k, m, down).T()
	c.b, c.x = both.from(0, n), RowMajor(parts[1], k, n, across).T()
	c.zRoom, c.corner = Reflectors[float64]{v: RowMajor(parts[2], short, n, across).T(), tau: parts[4]}, parts[3]
	c.rowSquares = parts[10]
	indices := make([]int, 2*n)
	c.pivotedQR = pivotedQR{
		team: team, a: both.Block(0, 0, m, n), both: Reflectors[float64]{v: both, tau: parts[5]},
		order: indices[:n], heights: indices[n:], work: parts[6], squares: parts[7], rests: parts[8], checked: parts[9],
	}
	return c
}

// solve fills the estimate, and X in the order of the pivots unless it returns false.
func (c *complete) solve() bool {
	c.RankEstimate = RankEstimate{}
	if !c.measureColumns() {
		return false
	}
	c.measureRows()
	c.Rank = c.findRank()
	if c.Rank == 0 {
		return false
	}
	r, n, graded := c.Rank, c.a.Cols, c.plan.graded(&c.RankEstimate)
	for j := r; j < n && !graded; j++ { // no column is so short that the noise of this one could outweigh it
		c.heights[j] = r
	}
	if graded {
		c.restoreFaintRests()
	}
	c.z = Reflectors[float64]{v: c.zRoom.v.Block(0, 0, n, r), tau: c.zRoom.tau}
	c.extractRows(c.z.v.T())

	s, y := RowMajor(c.corner, r, r, r), c.x.Block(0, 0, r, c.x.Cols)
	if graded {
		c.estimateOnUnitColumns(s)
	}
	Copy(nil, y, c.b.Block(0, 0, r, c.b.Cols))
	if r == n { // R is a triangle already
		s = c.z.v.T()
		c.solveTriangle(Upper, s, y)
	} else {
		c.z = c.factorColumns(c.z, s)
		c.solveTriangle(Lower, s.T(), y)
		Fill(nil, c.x.from(r, 0), Whole, 0)
		c.z.apply(c.team, c.x, c.work)
		c.measureDropped(graded)
	}
	norms := TriangleNorms(nil, s, estimateRounds)
	c.Largest, c.Smallest = norms[0], 1/norms[1]
	c.UnitSmallest = max(c.UnitSmallest, c.Smallest/c.Longest)
	return true
}

// findRank factors A. It returns 0 if the rank is more than the plan allows.
func (c *complete) findRank() (rank int) {
	most := min(c.a.Rows, c.a.Cols, c.plan.MostRank)
	c.negligible, c.pivotsRows = c.plan.Negligible, c.RowSpread > c.plan.EvenSpread
	if takesPanels(c.a) {
		rank = c.factorInPanels(most)
	} else {
		rank = c.factorSingly(most)
	}
	if rank > most || !c.finished(rank) {
		return 0
	}
	return rank
}

// takesPanels reports whether blocks of reflectors repay their setting up.
func takesPanels(a Matrix[float64]) bool {
	return a.Rows*a.Cols > tuning.pivotedPanelEntries && min(a.Rows, a.Cols) >= tuning.pivotedPanelSide
}

// factorColumns overwrites h.v with the reflectors of its QR factorisation, and returns them.
func (c *complete) factorColumns(h Reflectors[float64], r Matrix[float64]) Reflectors[float64] {
	if takesPanels(h.v) {
		return factorSlab(c.team, h.v, r)
	}
	h.factorSingly(r, c.work)
	return h
}

// restoreFaintRests takes back into R what a column lost by dropping out, where that is likelier to be weak signal
// than noise. Noise that is kept costs X a factor of κ over the κ of scaled columns, and signal that is lost a factor
// of its size over the column's rounding. So the lesser loss is risked.
func (c *complete) restoreFaintRests() {
	r := c.Rank
	leastPivot, unitCondition := math.Inf(1), 0.0
	for j := range r {
		pivot := math.Abs(*c.a.At(j, j))
		leastPivot, unitCondition = min(leastPivot, pivot), max(unitCondition, math.Sqrt(c.squares[j])/pivot)
	}
	share := max(c.plan.Rounding, epsilon) * c.Longest / leastPivot / unitCondition
	for j := r; j < c.a.Cols; j++ {
		if lost := c.a.column(j)[c.heights[j]:r]; Dot(lost, lost) > share*share*c.squares[j] {
			c.heights[j] = r
		}
	}
}

// solveTriangle overwrites Y with the ridge solution for the triangle M, which has zeros outside the part.
// That comes from the QR factorisation of [√λ·I 0; M Y].
func (c *complete) solveTriangle(part Triangle, m, y Matrix[float64]) {
	if c.plan.Lambda == 0 {
		SolveTriangular(c.team, part, m, y)
		return
	}
	r, k := y.Rows, y.Cols
	stacked, stackedRoom := scratchColumns[float64](2*r, r+k)
	defer stackedRoom.Release()
	room := NewScratch[float64](r*r + r)
	defer room.Release()
	top := stacked.Block(0, 0, r, r+k)
	Fill(nil, top, Whole, 0)
	for j := range r {
		*top.At(j, j) = math.Sqrt(c.plan.Lambda)
	}
	Copy(nil, stacked.Block(r, 0, r, r), m)
	Copy(nil, stacked.Block(r, r, r, k), y)

	q := Reflectors[float64]{v: stacked.Block(0, 0, 2*r, r), tau: room.Data[r*r:]}
	triangle := RowMajor(room.Data, r, r, r)
	q = c.factorColumns(q, triangle)
	q.applyTranspose(c.team, stacked.from(0, r), c.work)
	Copy(nil, y, top.from(0, r))
	SolveTriangular(c.team, Upper, triangle, y)
}

// leastSafeSquare is the least squared length of a column whose rest can be summed without underflow.
const leastSafeSquare = 0x1p-600

// estimateRounds is the length of an inverse iteration.
const estimateRounds = 4

// measureColumns reports whether there is a column that is not zero, and none whose squares could underflow.
func (c *complete) measureColumns() bool {
	least, most, sum := math.Inf(1), 0.0, 0.0
	for j := range c.squares {
		column := c.a.column(j)
		square := Dot(column, column)
		c.squares[j] = square
		if square >= leastSafeSquare {
			least, most, sum = min(least, square), max(most, square), sum+square
		} else if largestMagnitude(column) != 0 {
			return false
		}
	}
	c.Shortest, c.Longest, c.Frobenius = math.Sqrt(least), math.Sqrt(most), math.Sqrt(sum)
	return most > 0
}

func (c *complete) measureRows() {
	clear(c.rowSquares)
	addSquares(c.rowSquares, c.a.T())
	least, most := math.Inf(1), 0.0
	for _, square := range c.rowSquares {
		if square > 0 && square < least {
			least = square
		}
		if square > most {
			most = square
		}
	}
	c.RowSpread = math.Sqrt(most / least)
}

// estimateOnUnitColumns takes the leading triangle of R·D⁻¹, whose least singular value is at most that of the whole,
// and its first row, which is no longer than the largest.
func (c *complete) estimateOnUnitColumns(room Matrix[float64]) {
	sum := 0.0
	for j, entry := range c.z.v.column(0) {
		if entry != 0 {
			sum += square(entry) / c.squares[j]
		}
	}
	c.UnitLargest = math.Sqrt(sum)

	lengths := c.work[:c.Rank]
	for j := range lengths {
		lengths[j] = math.Sqrt(c.squares[j])
	}
	DivideEntries(room, c.z.v.Block(0, 0, c.Rank, c.Rank).T(), RowMajor(lengths, c.Rank, c.Rank, 0))
	c.UnitSmallest = 1 / TriangleNorms(nil, room, estimateRounds)[1]
}

// measureDropped takes the Frobenius norm of E. Its part along the rows of R is the noise of the
// pivot columns, magnified. That moves only the singular values that are kept, and may be left out.
func (c *complete) measureDropped(graded bool) {
	e, r := c.a, c.Rank
	for j := range r { // the reflectors have served
		c.heights[j] = e.Rows
	}
	c.Dropped, c.UnitDropped = c.normsBelow()
	loose := c.Dropped > c.plan.TightenAbove*c.Frobenius
	if graded {
		loose = c.UnitDropped > c.plan.TightenAbove*math.Sqrt(float64(e.Cols))
	}
	if !loose {
		return
	}
	for j, height := range c.heights {
		clear(e.column(j)[:height])
	}
	clear(c.heights)
	c.removeRowSpace(e)
	c.Dropped, _ = c.normsBelow()
	if graded { // each column has its own unit, so Z must be undone
		c.restoreColumns(e)
		_, unit := c.normsBelow()
		c.UnitDropped = min(c.UnitDropped, unit) // Z may have moved a long column's noise to a short one
	}
}

// removeRowSpace overwrites the column-major M with M·Z, less its part along the rows of R.
func (c *complete) removeRowSpace(m Matrix[float64]) {
	products := NewScratch[float64](m.Rows)
	defer products.Release()
	c.z.applyTranspose(c.team, m.T(), products.Data)
	Fill(nil, m.Block(0, 0, m.Rows, c.Rank), Whole, 0)
}

// restoreColumns overwrites it with M·Zᵀ.
func (c *complete) restoreColumns(m Matrix[float64]) {
	products := NewScratch[float64](m.Rows)
	defer products.Release()
	c.z.apply(c.team, m.T(), products.Data)
}

// normsBelow returns |E|_F and |E·D⁻¹|_F, where E is what lies below each column's height.
func (c *complete) normsBelow() (plain, unit float64) {
	for j, height := range c.heights {
		if rest := c.a.column(j)[height:]; c.squares[j] > 0 && len(rest) > 0 {
			square := Dot(rest, rest)
			plain, unit = plain+square, unit+square/c.squares[j]
		}
	}
	return math.Sqrt(plain), math.Sqrt(unit)
}

// scatterRows sets row order[i] of dst to row i of the column-major src.
func scatterRows[S Float](dst Matrix[S], src Matrix[float64], order []int) {
	for j := range src.Cols {
		column, stride := dst.Data[j*dst.ColStride:], dst.RowStride
		for i, entry := range src.column(j) {
			column[order[i]*stride] = S(entry)
		}
	}
}
