package kernels

import "math"

// FitsSmallSVD reports whether matrices of a shape go to [SmallSVD]. The batch's
// length plays no part, so a member gives the same bits alone as in company.
func FitsSmallSVD(rows, cols int) bool {
	const mostEntries, mostWork = 4096, mostSmallValues * mostSmallValues * mostSmallValues
	const mostThinEntries, mostThinValues = 1 << 13, 15
	m, n := max(rows, cols), min(rows, cols)
	return m*n <= mostEntries && m*n*n <= mostWork || isThin(m, n) && m*n <= mostThinEntries && n <= mostThinValues
}

// SmallSVD finds the thin A = U·diag(s)·Vᵀ of each member, with s a descending row
// and the largest entry of each column of U positive. U and Vᵀ may both be absent.
// A member fails if it is not finite, does not converge or overflows.
func SmallSVD[T Float](team *Team, a, u, s, vt Batch[T], failed []bool) {
	m, n := max(a.Rows, a.Cols), min(a.Rows, a.Cols)
	if isThin(m, n) {
		thinSVD(team, a, u, s, vt, failed)
		return
	}
	wanted := noVectors
	if u.present() {
		wanted = allVectors
	}
	entries := 2*laneEntries(m, n) + laneEntries(n, n) + m + 16*(n+2)
	eachGroup(team, a.Count, memberCost{entries: entries, work: 8*m*n*n + 256*n}, func(g *group[T], lo, hi int) {
		svd := laneSVD[T]{group: g, failed: failed[lo:hi], factors: g.perLane()}
		tall := interleave(g, a.members(lo, hi))
		if a.Rows < a.Cols {
			tall = tall.t()
		}
		svd.normalize(tall)
		if wanted == noVectors && n > mostSwept[T]() {
			svd.reduce(tall)
			svd.storeRoots(s.members(lo, hi))
			return
		}
		svd.factor(tall, wanted)
		left, right := svd.left, svd.right
		if a.Rows < a.Cols {
			left, right = right, left
		}
		svd.store(u.members(lo, hi), s.members(lo, hi), vt.members(lo, hi).Transposed(), left, right)
	})
}

// mostSwept is the number of values up to which sweeps find them when no vectors are wanted. Beyond it, roots
// take a lone member about half as long, and a long batch 1 to 1.7 times as long.
func mostSwept[T Float]() int {
	if sizeOf[T]() == 4 {
		return 32
	}
	return 20
}

// A laneSVD is Golub and Kahan's algorithm on a group of tall matrices:
// factors·A = left·B·rightᵀ, where the bidiagonal B ends as a diagonal.
type laneSVD[T Float] struct {
	*group[T]
	failed      []bool
	factors     []T
	d, e        laneVector[T] // e[i+1] lies beside d[i], and both ends of e are zero
	left, right laneMatrix[T] // empty unless wanted
	slopes      laneVector[T] // of log det(BᵀB − x·I) at each d², if the values are to be polished
	work        laneVector[T]
}

// wantedVectors says which singular vectors to find.
type wantedVectors int

const (
	noVectors wantedVectors = iota
	rightVectors
	allVectors
)

// normalize brings each lane's norm near 1 by a power of two, and clears those that are not finite.
func (f *laneSVD[T]) normalize(a laneMatrix[T]) {
	squares := f.perLane()
	for j := range a.cols {
		f.addSquares(squares, a.column(0, j))
	}
	for k := range f.count {
		f.factors[k] = T(inverseRootScale(float64(squares[k])))
		if safeSquares(squares[k]) {
			continue
		}
		largest := largestEntry(a.lane(k))
		f.factors[k] = unitScale[T](largest)
		if !(largest <= math.MaxFloat64) {
			f.failed[k] = true
			Fill(nil, a.lane(k), Whole, 0)
		}
	}
	for j := range a.cols {
		f.scale(a.column(0, j), f.factors)
	}
}

// reduce sets d and e to a bidiagonal form of A, and overwrites A with the reflectors that gave it.
func (f *laneSVD[T]) reduce(a laneMatrix[T]) (leftTau, rightTau laneVector[T]) {
	n := a.cols
	f.d, f.e, f.work = f.vector(n), f.vector(n+1), f.vector(a.rows)
	leftTau, rightTau = f.vector(n), f.vector(n)
	for j := range n {
		column := a.column(j, j)
		f.makeReflector(column, f.d.entry(j), leftTau.entry(j))
		f.reflect(column, leftTau.entry(j), a.from(j, j+1), f.work)
		if j+1 < n {
			row := a.t().column(j+1, j)
			f.makeReflector(row, f.e.entry(j+1), rightTau.entry(j))
			f.reflect(row, rightTau.entry(j), a.from(j+1, j+1).t(), f.work)
		}
	}
	return leftTau, rightTau
}

// storeRoots sets the rows s to the bidiagonals' singular values. It takes one member at a time, with lanes across its values.
func (f *laneSVD[T]) storeRoots(s Batch[T]) {
	n := f.d.length
	scratch := NewScratch[float64](2 * n)
	defer scratch.Release()
	d, e := scratch.Data[:n], scratch.Data[n:]
	for k := range f.count {
		copyStrided(n, d, 1, f.d.data[k:], f.width)
		copyStrided(n-1, e, 1, f.e.entry(1)[k:], f.width)
		bidiagonalValues[T](nil, d, e[:n-1])
		values, inverse := s.Data[k*s.Stride:], 1/f.factors[k]
		for j, value := range d {
			values[j*s.ColStride] = T(value) * inverse
		}
		f.failed[k] = f.failed[k] || values[0]*0 != 0
	}
}

// factor reduces a to a bidiagonal, diagonalises that, and transforms its vectors back.
func (f *laneSVD[T]) factor(a laneMatrix[T], wanted wantedVectors) {
	m, n := a.rows, a.cols
	leftTau, rightTau := f.reduce(a)
	if wanted != noVectors {
		f.right = f.identity(n, n)
	}
	if wanted == allVectors {
		f.left = f.identity(m, n)
	}
	// float32 has few digits to spare, and a cut needs none of them.
	if wanted != rightVectors && (sizeOf[T]() == 4 || n > mostUnpolished) {
		f.diagonalizeAndPolish()
	} else {
		f.diagonalize()
	}
	for j := n - 1; j >= 0 && wanted != noVectors; j-- {
		f.reflect(a.column(j, j), leftTau.entry(j), f.left.from(j, 0), f.work)
		if j+1 < n {
			f.reflect(a.t().column(j+1, j), rightTau.entry(j), f.right.from(j+1, 0), f.work)
		}
	}
}

// diagonalize sweeps until all of e is negligible. Each lane works on its own last
// unreduced block, and a vector's sweep covers those of all its lanes.
func (f *laneSVD[T]) diagonalize() {
	n, width, vector := f.d.length, f.width, f.lanes.width
	d, e, u, v := f.d.data, f.e.data, &f.left, &f.right
	negligible, plan, turns := f.negligible(), f.vector(3).data, f.vector(4*n).data
	starts, ends, firsts := plan[:width], plan[width:2*width], plan[2*width:]
	unreduced := f.perLane() // by a vector's first lane, the entries of e that may not be zero
	for k := 0; k < f.count; k += vector {
		unreduced[k] = T(n - 1)
	}
	for sweeps, busy := 0, true; busy && sweeps <= 30*n; sweeps++ {
		busy = false
		// Between equal values no shift is accurate enough to shrink an entry of a few ε.
		switch sweeps {
		case 3 * n:
			f.micro.scale(2/negligibleShare, negligible)
		case 4 * n, 5 * n, 6 * n:
			f.micro.scale(2, negligible)
		}
		for k := 0; k < f.count; k += vector {
			if last := int(unreduced[k]) - 1; last >= 0 {
				lastD, lastE := &d[last*width+k], &e[(last+1)*width+k]
				f.lanes.plan(last+1, T(last), lastD, lastE, &negligible[k], &plan[k], width, -width)
			}
		}
		for k := 0; k < f.count; k += vector {
			lo, hi := cover(starts[k:k+vector], ends[k:k+vector])
			unreduced[k] = T(hi)
			if hi == 0 {
				continue
			}
			busy = true
			f.lanes.chase(hi-lo, T(lo), &d[lo*width+k], &e[lo*width+k], &starts[k], &firsts[k], &turns[k], width)
			if v.rows > 0 {
				f.rotate(v, k, lo, hi, turns)
			}
			if u.rows > 0 {
				f.rotate(u, k, lo, hi, turns[2*width:])
			}
		}
	}
	for k, end := range ends[:f.count] {
		f.failed[k] = f.failed[k] || end > 0
	}
}

// rotate applies a sweep to the square that tops A, in columns lo to hi of the vector that starts at lane k.
func (f *laneSVD[T]) rotate(a *laneMatrix[T], k, lo, hi int, turns []T) {
	first := &a.data[lo*a.colStride+k]
	if f.copies != nil && a.cols >= shortestAlone {
		f.micro.rotateColumns(a.cols, hi-lo, first, a.colStride, &turns[0])
		return
	}
	f.lanes.rotate(a.cols, hi-lo, first, a.rowStride, a.colStride, &turns[k], f.width)
}

// cover returns the least start and the greatest end.
func cover[T Float](starts, ends []T) (lo, hi int) {
	lo = mostSmallValues
	for k, start := range starts {
		lo, hi = min(lo, int(start)), max(hi, int(ends[k]))
	}
	return lo, hi
}

// negligibleShare is about how far rounding moves the weak directions, in units of ε·σ₁.
// Clearing more than that would move them further.
const negligibleShare = 1.0 / 8

// negligible returns, for each lane, that share of ε times the largest entry of the bidiagonal.
func (f *laneSVD[T]) negligible() []T {
	sizes := f.perLane()
	f.findLargest(sizes, f.d)
	f.micro.block.keepLarger(f.e.length, f.count, &f.e.data[0], f.e.stride, &sizes[0])
	f.micro.scale(T(negligibleShare*machineEpsilon[T]()), sizes)
	return sizes
}

// mostSmallValues is the order of the largest square that FitsSmallSVD allows.
const mostSmallValues = 48

// store sets the rows s to the singular values, and u and v, unless absent, to the
// columns of left and right, in order and with their signs fixed.
func (f *laneSVD[T]) store(u, s, v Batch[T], left, right laneMatrix[T]) {
	n, width := f.d.length, f.width
	largest := f.vector(n)
	for j := 0; j < n && u.present(); j++ {
		f.findLargest(largest.entry(j), left.column(0, j))
	}
	var room [mostSmallValues]int
	for k := range f.count {
		order := room[:n]
		f.storeValues(s.Data[k*s.Stride:], s.ColStride, k, order)
		if !u.present() {
			continue
		}
		for j, from := range order {
			sign := signOf(largest.data[from*width+k])
			copySigned(u.Data[k*u.Stride+j*u.ColStride:], u.RowStride,
				left.data[from*left.colStride+k:], left.rowStride, u.Rows, sign)
			copySigned(v.Data[k*v.Stride+j*v.ColStride:], v.RowStride,
				right.data[from*right.colStride+k:], right.rowStride, v.Rows, sign*signOf(f.d.data[from*width+k]+0))
		}
	}
}

// storeValues sets s to lane k's singular values, and order to where each came from.
// Counting the larger ones takes no branch that could be mispredicted.
func (f *laneSVD[T]) storeValues(s []T, stride, k int, order []int) {
	var room [mostSmallValues]uint64
	keys := room[:len(order)]
	for j := range keys {
		keys[j] = magnitudeBits(f.d.data[j*f.width+k])
	}
	inverse := 1 / f.factors[k]
	for j, key := range keys {
		place := 0
		for _, earlier := range keys[:j] {
			if earlier >= key {
				place++
			}
		}
		for _, later := range keys[j+1:] {
			if later > key {
				place++
			}
		}
		order[place], s[place*stride] = j, T(math.Float64frombits(key>>1))*inverse
	}
	if f.slopes.length > 0 {
		f.polish(s, stride, k, order)
	}
	if s[0]*0 != 0 {
		f.failed[k] = true
	}
}

func signOf[T Float](x T) T { return T(1 - 2*int(math.Float64bits(float64(x))>>63)) }

// copySigned sets dst = sign·src. Adding 0 clears the sign of a zero, which the other lanes may have touched.
func copySigned[T Float](dst []T, dstStride int, src []T, srcStride, n int, sign T) {
	for i := range n {
		dst[i*dstStride] = sign*src[i*srcStride] + 0
	}
}
