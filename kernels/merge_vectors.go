package kernels

import "math"

// A basis describes the kept vectors of a merge, in the order of merge.grouped.
type basis struct {
	poles, values, z, first, last []float64
	zeroPole                      int // its place, or -1
}

// A mergeSide forms the new left or right vectors: its coefficients times the old ones.
type mergeSide[T Float] struct {
	vectors Matrix[T] // empty on the left of a tridiagonal problem
	// upper and lower are copies of the halves of the old vectors that are not zero.
	upper, lower Matrix[T]
	coefficients Matrix[T] // for one panel of new vectors
}

// findVectors replaces the kept vectors by those of the roots, which take the first places.
func (m *merge[T]) findVectors() {
	k := len(m.kept)
	m.eachRange(k, m.equation.findExactWeights)
	for j, i := range m.kept {
		m.z[i] = math.Copysign(math.Sqrt(m.equation.weights[j]), m.z[i])
	}
	old := m.group()
	left, right := m.gather(m.left), m.gather(m.right)
	panel := ceilDiv(k, ceilDiv(k, tuning.mergePanel))
	right.coefficients = m.matrix(panel, k, k)
	if m.left.Rows > 0 {
		left.coefficients = m.matrix(panel, k, k)
	}
	m.vacate(m.moveVectors)
	for first := m.skipped; first < k; first += panel {
		count := min(panel, k-first)
		m.eachRange(count, func(lo, hi int) {
			scratch := NewScratch[float64](k)
			defer scratch.Release()
			for row := lo; row < hi; row++ {
				m.findCoefficients(&old, first+row, scratch.Data, left.row(row), right.row(row))
			}
		})
		left.multiply(m.team, first, count)
		right.multiply(m.team, first, count)
	}
}

// group orders the kept vectors: those in the upper half, those in both, those in the lower.
func (m *merge[T]) group() basis {
	k := len(m.kept)
	b := basis{m.floats(k), m.floats(k), m.floats(k), m.floats(k), m.floats(k), -1}
	var counts, next [bothHalves + 1]int
	for _, i := range m.kept {
		counts[m.reach[i]]++
	}
	m.upperCount = counts[upperHalf] + counts[bothHalves]
	m.lowerCount = counts[lowerHalf] + counts[bothHalves]
	next[bothHalves], next[lowerHalf] = counts[upperHalf], m.upperCount
	m.grouped = m.grouped[:k]
	for j, i := range m.kept {
		at := next[m.reach[i]]
		next[m.reach[i]]++
		m.grouped[at] = i
		b.poles[at], b.values[at], b.z[at] = m.equation.poles[j], m.values[i], m.z[i]
		b.first[at], b.last[at] = m.first[i], m.last[i]
		if i == m.zeroPole {
			b.zeroPole = at
		}
	}
	return b
}

// gather copies the kept vectors of one side out of the way.
func (m *merge[T]) gather(vectors Matrix[T]) mergeSide[T] {
	if vectors.Rows == 0 {
		return mergeSide[T]{}
	}
	half := func(indices []int, start, length int) Matrix[T] {
		copied := m.matrix(len(indices), length, PaddedStride[T](length))
		m.team.RowRanges(len(indices), length, func(lo, hi int) {
			for row := lo; row < hi; row++ {
				copy(copied.Row(row), vectors.Row(indices[row])[start:])
			}
		})
		return copied
	}
	return mergeSide[T]{
		vectors: vectors,
		upper:   half(m.grouped[:m.upperCount], 0, m.split),
		lower:   half(m.grouped[len(m.grouped)-m.lowerCount:], m.split, vectors.Cols-m.split),
	}
}

func (m *merge[T]) moveVectors(to, from int) {
	m.team.Check()
	m.first[to], m.last[to] = m.first[from], m.last[from]
	if m.left.Rows > 0 {
		copy(m.left.Row(to), m.left.Row(from))
	}
	copy(m.right.Row(to), m.right.Row(from))
}

// findCoefficients expresses the vectors of root j in the old ones. The right vector is along
// zᵢ/(pᵢ − λ). The left one is along dᵢ·zᵢ/(pᵢ − λ), with −1 at the zero pole. x is scratch.
func (m *merge[T]) findCoefficients(old *basis, j int, x []float64, left, right []T) {
	dot := active.f64.dot
	active.f64.secular.quotients(x, old.poles, old.z, m.equation.origins[j], m.equation.offsets[j])
	factor := 1 / math.Sqrt(dot(x, x))
	m.first[j] = factor * dot(x, old.first)
	m.last[j] = factor * dot(x, old.last)
	storeVector(right, x, factor)
	if left != nil {
		active.f64.block.multiply(1, len(x), &x[0], 0, &x[0], 0, &old.values[0], 0)
		x[old.zeroPole] = -1
		storeVector(left, x, 1/math.Sqrt(dot(x, x)))
	}
}

// row returns a row of the coefficients, or nil if the side is empty.
func (s *mergeSide[T]) row(i int) []T {
	if s.vectors.Rows == 0 {
		return nil
	}
	return s.coefficients.Row(i)
}

// multiply forms count new vectors, from the first on.
func (s *mergeSide[T]) multiply(team *Team, first, count int) {
	if s.vectors.Rows == 0 {
		return
	}
	ofUpper := s.coefficients.Block(0, 0, count, s.upper.Rows)
	ofLower := s.coefficients.Block(0, s.coefficients.Cols-s.lower.Rows, count, s.lower.Rows)
	Gemm(team, 1, ofUpper, s.upper, 0, s.vectors.Block(first, 0, count, s.upper.Cols))
	Gemm(team, 1, ofLower, s.lower, 0, s.vectors.Block(first, s.upper.Cols, count, s.lower.Cols))
}
