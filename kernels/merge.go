package kernels

import (
	"math"
	"slices"
)

// A merge joins two solved halves of a division. In the basis of their vectors, the whole is
//
//	D + z·zᵀ    if it is tridiagonal, and
//	D + eₖ·zᵀ   if it is bidiagonal. Dₖₖ is 0, so the squares of its values are those of D² + z·zᵀ.
//
// Deflation sets aside the pairs that z hardly disturbs. The others give a secular equation,
// whose vectors, multiplied into the halves' vectors, are those of the whole.
type merge[T Float] struct {
	team                   *Team
	values, z, first, last []float64 // all but values cover a null vector too
	left, right            Matrix[T]
	split                  int // where the second half starts
	zeroPole               int // k, or -1 for a tridiagonal problem
	reach                  []reach

	kept    []int // what deflation leaves, by ascending value
	grouped []int // the same, by reach
	skipped int   // the least roots, whose vectors nobody wants
	// The first upperCount of grouped reach the upper half, and the last lowerCount the lower.
	upperCount, lowerCount int
	equation               secular

	spareFloats []float64
	spareWork   []T
}

// A reach says in which halves a vector has entries. Products skip the zeros of the other.
type reach uint8

const (
	upperHalf reach = 1 << iota
	lowerHalf
	bothHalves = upperHalf | lowerHalf
)

// mergeVectors is how many float64 vectors a merge borrows.
const mergeVectors = 10

// join merges the solved parts of the rows [lo, hi), of which the second starts at split.
func (p *division[T]) join(lo, split, hi int) {
	n, width := hi-lo, p.width(lo, hi)
	scratch := NewScratch[float64](mergeVectors * width)
	defer scratch.Release()
	m := &merge[T]{
		team: p.team, values: p.d[lo:hi], first: p.first[lo:][:width], last: p.last[lo:][:width],
		split: split - lo, zeroPole: -1, reach: p.reach[lo:hi], grouped: p.grouped[lo:hi],
		spareFloats: scratch.Data, spareWork: p.work[lo*p.pitch:][:width*p.pitch],
	}
	if n < tuning.parallelDivision {
		m.team = p.team.alone()
	}
	if p.left.Rows > 0 {
		m.left = p.left.Block(lo, lo, n, n)
	}
	m.right = p.right.Block(lo, lo, width, width)
	m.z = m.floats(width)

	var factor float64
	if p.bidiagonal {
		factor = m.poseBidiagonal(p.d[split-1], p.e[split-1])
	} else {
		factor = m.poseTridiagonal(p.e[split-1])
	}
	m.deflate(p.order[lo:hi], max(deflationTolerance*machineEpsilon[T](), p.noise*factor))
	switch {
	case len(m.kept) == 0:
	case len(m.kept) == 1 && p.bidiagonal:
		m.settleZeroPole()
	default:
		m.findRoots()
		if n == len(p.d) {
			m.skipped = max(len(m.kept)-(n-p.unwanted), 0)
		}
		m.findVectors()
		m.storeRoots()
	}
	scaleVector(m.values, 1/factor)
}

func (m *merge[T]) floats(n int) []float64 {
	taken := m.spareFloats[:n]
	m.spareFloats = m.spareFloats[n:]
	return taken
}

func (m *merge[T]) matrix(rows, cols, stride int) Matrix[T] {
	taken := RowMajor(m.spareWork[:rows*stride], rows, cols, stride)
	m.spareWork = m.spareWork[rows*stride:]
	return taken
}

// poseTridiagonal sets z from the entry that coupled the halves. It scales the problem to
// unit size, and returns the factor.
func (m *merge[T]) poseTridiagonal(coupling float64) (factor float64) {
	factor = unitScale[float64](max(largestMagnitude(m.values), math.Abs(coupling)))
	scaleVector(m.values, factor)
	root := math.Sqrt(math.Abs(coupling) * factor)
	m.couple(root, math.Copysign(root, coupling))
	return factor
}

// poseBidiagonal does the same from the two entries of the row that was taken out. That row
// pairs with the null vector of the first half.
func (m *merge[T]) poseBidiagonal(diagonal, beside float64) (factor float64) {
	k, n := m.split-1, len(m.values)
	m.zeroPole = k
	m.values[k] = 0
	factor = unitScale[float64](max(largestMagnitude(m.values), math.Abs(diagonal), math.Abs(beside)))
	scaleVector(m.values, factor)
	m.couple(diagonal*factor, beside*factor)
	*m.left.At(k, k) = 1
	if len(m.z) > n {
		// A combination of the halves' two null vectors is the null vector of the whole.
		var c, s float64
		c, s, m.z[k] = givens(m.z[k], m.z[n])
		m.rotateRight(k, n, c, s)
		m.reach[k] = bothHalves
	}
	return factor
}

// couple sets z from the ends at which the halves' vectors meet, and pads the vectors to full length.
func (m *merge[T]) couple(upper, lower float64) {
	for i := range m.split {
		m.z[i] = upper * m.last[i]
		m.last[i] = 0
	}
	for i := m.split; i < len(m.z); i++ {
		m.z[i] = lower * m.first[i]
		m.first[i] = 0
	}
	for i := range m.reach {
		m.reach[i] = lowerHalf
		if i < m.split {
			m.reach[i] = upperHalf
		}
	}
}

func (m *merge[T]) rotateRight(i, j int, c, s float64) {
	rotatePair(m.first[i:i+1], m.first[j:], c, s)
	rotatePair(m.last[i:i+1], m.last[j:], c, s)
	rotatePair(m.right.Row(i), m.right.Row(j), c, s)
}

// deflate finds the pairs to keep. A pair is already final if its z is negligible, and a rotation
// makes it so if its value is close to the next. order is room for the indices.
func (m *merge[T]) deflate(order []int, tolerance float64) {
	z := m.z[:len(m.values)]
	// Dropping zᵢ changes the matrix by |zᵢ| times this.
	leverage := 1.0
	if m.zeroPole < 0 {
		leverage = math.Sqrt(Dot(z, z))
	}
	ascending(order, m.values)
	kept := order[:0]
	for _, i := range order {
		switch last := len(kept) - 1; {
		case i == m.zeroPole || math.Abs(z[i])*leverage <= tolerance:
		case last >= 0 && m.absorb(i, kept[last], tolerance):
			kept[last] = i
		default:
			kept = append(kept, i)
		}
	}
	m.kept = kept
	if m.zeroPole < 0 {
		return
	}
	// The zero pole cannot deflate, so it is given some weight, and some distance from the next.
	m.kept = slices.Insert(kept, 0, m.zeroPole)
	if len(m.kept) > 1 {
		least := tolerance / 1024
		z[m.zeroPole] = math.Copysign(max(math.Abs(z[m.zeroPole]), least), z[m.zeroPole])
		m.values[m.kept[1]] = max(m.values[m.kept[1]], least)
	}
}

// absorb rotates all of zⱼ into zᵢ, if that leaves the diagonal matrix diagonal to within the tolerance.
func (m *merge[T]) absorb(i, j int, tolerance float64) bool {
	gap := m.values[i] - m.values[j]
	if gap*math.Abs(m.z[i]*m.z[j]) > tolerance*(m.z[i]*m.z[i]+m.z[j]*m.z[j]) {
		return false
	}
	m.team.Check()
	c, s, r := givens(m.z[i], m.z[j])
	m.z[i] = r
	m.values[i] -= s * s * gap
	m.values[j] += s * s * gap
	m.reach[i] |= m.reach[j]
	m.rotateRight(i, j, c, s)
	if m.left.Rows > 0 {
		rotatePair(m.left.Row(i), m.left.Row(j), c, s)
	}
	return true
}

// settleZeroPole ends a bidiagonal merge in which all else has deflated.
func (m *merge[T]) settleZeroPole() {
	k := m.zeroPole
	m.values[k] = math.Abs(m.z[k])
	*m.left.At(k, k) = T(math.Copysign(1, m.z[k]))
}

// eachRange shares [0, n) among the team in whole vectors, where an index costs one pass over the kept poles.
func (m *merge[T]) eachRange(n int, task func(lo, hi int)) {
	length := roundUp(ceilDiv(tuning.secularTask, len(m.kept)), rootsAtOnce/2)
	m.team.Ranges(n, min(length, rootsAtOnce), task)
}

func (m *merge[T]) findRoots() {
	k := len(m.kept)
	m.equation = secular{
		poles: m.floats(k), weights: m.floats(k), origins: m.floats(k), offsets: m.floats(k),
		lastStep: math.Sqrt(machineEpsilon[T]()) / 8,
	}
	for j, i := range m.kept {
		pole := m.values[i]
		if m.zeroPole >= 0 {
			pole *= pole // the rounding amounts to half an ulp in the value
		}
		m.equation.poles[j] = pole
		m.equation.weights[j] = m.z[i] * m.z[i]
	}
	m.eachRange(k, m.equation.solve)
}

// storeRoots puts the new values in the first places, like their vectors.
func (m *merge[T]) storeRoots() {
	m.vacate(func(to, from int) { m.values[to] = m.values[from] })
	for j, origin := range m.equation.origins {
		root := origin + m.equation.offsets[j]
		if m.zeroPole >= 0 {
			root = math.Sqrt(root)
		}
		if j < m.skipped {
			root = math.Inf(-1) // so that no tie brings it forward
		}
		m.values[j] = root
	}
}

// vacate moves the deflated pairs among the first len(kept) to places further on that kept ones have left.
func (m *merge[T]) vacate(move func(to, from int)) {
	const isKept = bothHalves + 1
	for _, i := range m.kept {
		m.reach[i] |= isKept
	}
	from := 0
	for _, to := range m.kept {
		if to < len(m.kept) {
			continue
		}
		for m.reach[from]&isKept != 0 {
			from++
		}
		move(to, from)
		from++
	}
}
