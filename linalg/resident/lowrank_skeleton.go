package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A skeleton is T·D⁻¹ ≈ C·Z, with T's columns reordered. C starts as the first rank
// columns and Z as [I W]. D is the identity unless the rank is judged on scaled columns.
type skeleton struct {
	order  []int     // the column of T at each place
	units  []float64 // D, by column of T
	scaled bool      // D is not the identity
	rank   int

	pivots   []float64 // of the Gram matrix, as far as that resolves them
	fadesOut bool      // they go on below that with no gap

	tolerance float64 // as in the problem

	t       backend.Matrix // T·D⁻¹, reordered
	lengths []float64      // of its rows, once they are needed
	c, z    tallInverse    // of C and of Zᵀ
	// largest and smallest estimate σ₁ and the last singular value that is kept.
	largest, smallest float64
	// corrections is the number of steps that a solution takes to outgrow the errors of a rough W.
	corrections int
}

const (
	// unevenUnits is the ratio of column lengths from which scaling could change a verdict.
	unevenUnits = 8
	// hopelessUnits is the condition number that scaling alone may give to a factor.
	hopelessUnits = 1e4
	// A gap reaches from gapBelow times under the cut-off to gapAbove times over it. They
	// allow for the errors of the estimates.
	gapBelow, gapAbove = 1.5, 3
	// mostStages and mostAlternations bound the work that is spent before the SVD takes over.
	mostStages, mostAlternations = 5, 4
)

// gramResolution is the least pivot of a Gram matrix, relative to its largest, that is surely not noise.
func gramResolution(precision backend.Precision) float64 { return math.Pow(precision.Epsilon(), 0.625) }

// findSkeleton chooses columns in stages. A Gram matrix shows only the first third of the
// digits, so each stage pivots on that of the residual E, which the columns so far leave.
// Whether E is negligible is judged on E itself.
func (p lowRankProblem) findSkeleton(s *backend.Scope) (k skeleton, ok bool) {
	k.tolerance = p.tolerance
	trapezoid := k.start(s, p)
	if !present(trapezoid) {
		return k, false
	}
	n, triangle := len(k.order), trapezoid.ColRange(0, k.rank)
	k.pivots = s.Values(triangle.Diagonal())
	leftToOthers := skeleton{pivots: k.pivots}
	gapless := !p.deficient && k.fadesOut && (p.oneStage || 5*k.rank > 2*n)
	if gapless || p.onlyLowRank && 4*k.rank > n {
		return leftToOthers, false
	}
	k.gather(s, p.tall())
	limit := p.cutoff * k.largest / gapBelow
	if size, found := p.interpolateByGram(s, &k, trapezoid, limit); found {
		return k, p.settle(s, &k, backend.Matrix{}, size, size)
	}
	for range mostStages {
		w := k.coefficients(s, triangle, p.uses())
		k.interpolate(s, w, p.uses())
		if size, negligible := p.sampleResidual(s, &k, w, limit); negligible {
			return k, p.settle(s, &k, backend.Matrix{}, size, size)
		}
		residual := newInLayout(s, k.others(), 1)
		s.Copy(residual, k.others())
		s.Gemm(-1, k.c.f, w, 1, residual)
		s.Free(w)
		size := math.Sqrt(s.Reduce(backend.SumSquares, residual)[0])
		noise := size
		if size > 0 && !(size <= limit && (p.unitFree || k.isRounding(size))) {
			noise = k.unexplained(s, residual)
		}
		if noise <= limit {
			return k, p.settle(s, &k, residual, size, noise)
		}
		if p.oneStage {
			return leftToOthers, false
		}
		if !k.extend(s, residual, p.cutoff*k.largest) {
			break
		}
		if k.rank == n && !p.deficient { // Householder QR is quicker from here
			return skeleton{}, false
		}
		triangle = backend.Matrix{} // C has outgrown its Gram matrix
	}
	return k, false
}

// start chooses the units and the first columns, and returns their rows of the Gram matrix's Cholesky factor.
func (k *skeleton) start(s *backend.Scope, p lowRankProblem) (trapezoid backend.Matrix) {
	tall, gram := p.tall(), p.gram
	precision, n := tall.Precision(), tall.Cols()
	if !present(gram) {
		gram = s.New(precision, 1, n, n)
		defer s.Free(gram)
		s.Syrk(1, tall.T(), 0, gram)
	}
	lengths := squareRoots(s.Values(gram.Diagonal()))
	k.units = slices.Repeat([]float64{1}, n)
	k.scaled = p.unitFree && !p.wide() && spreadOf(lengths) > unevenUnits
	longest := slices.Max(lengths)
	if k.scaled {
		for j, length := range lengths {
			k.units[j] = math.Ldexp(1, exponentOf(length))
		}
		longest = 1
	}
	if !(longest > 0) || k.scaled && spreadOf(lengths) > 1/precision.Epsilon() {
		return backend.Matrix{}
	}

	units := s.FromValues(precision, 1, n, 1, k.units)
	k.largest = normByGram(s, gram, units)
	least := max(math.Sqrt(gramResolution(precision))*longest, min(p.cutoff*k.largest, longest/4))
	floors := make([]float64, n)
	for j, unit := range k.units {
		floors[j] = (least * unit) * (least * unit)
	}
	k.order, trapezoid, k.fadesOut = pivotGram(s, gram, floors)
	if !present(trapezoid) {
		return trapezoid
	}
	k.rank = trapezoid.Rows()
	if k.scaled {
		s.Divide(trapezoid, trapezoid, k.orderedUnits(s).T())
	}
	return trapezoid
}

// gather sets t, given T.
func (k *skeleton) gather(s *backend.Scope, tall backend.Matrix) {
	k.t = s.GatherColumns(tall, k.order)
	if k.scaled {
		s.Divide(k.t, k.t, k.orderedUnits(s).T())
	}
}

// normByGram estimates |T·D⁻¹|₂ from the lower triangle of TᵀT, which it mirrors, and D as a column.
func normByGram(s *backend.Scope, gram, units backend.Matrix) float64 {
	s.MirrorLower(gram)
	apply := func(x backend.Matrix) backend.Matrix {
		s.Divide(x, x, units)
		y := s.Product(gram, x)
		s.Divide(y, y, units)
		return y
	}
	return math.Sqrt(normEstimate(s, gram, operator{times: apply, transposeTimes: apply}))
}

// spreadOf returns the ratio of the greatest length to the least that is not zero.
func spreadOf(lengths []float64) float64 {
	least := math.Inf(1)
	for _, length := range lengths {
		if length > 0 {
			least = min(least, length)
		}
	}
	return slices.Max(lengths) / least
}

// coefficients factors C, and returns W = C⁺·(the other columns), which is absent if there are none.
func (k *skeleton) coefficients(s *backend.Scope, triangle backend.Matrix, uses int) (w backend.Matrix) {
	n := k.t.Cols()
	k.c = k.invert(s, k.t.ColRange(0, k.rank), triangle, n-k.rank+uses)
	if k.rank < n {
		w = k.c.solve(s, k.others())
	}
	return w
}

func (k *skeleton) rowLengths(s *backend.Scope) []float64 {
	if k.lengths == nil {
		k.lengths = rowLengths(s, k.t)
	}
	return k.lengths
}

// others returns the columns that are not in C.
func (k *skeleton) others() backend.Matrix { return k.t.ColRange(k.rank, k.t.Cols()) }

// interpolate sets Z = [I W].
func (k *skeleton) interpolate(s *backend.Scope, w backend.Matrix, uses int) {
	precision, n := k.t.Precision(), k.t.Cols()
	zT := s.New(precision, 1, n, k.rank)
	s.Fill(zT, 0)
	s.Fill(zT.Diagonal(), 1)
	gram := identity(s, precision, 1, k.rank)
	if present(w) {
		if k.scaled {
			dropRounding(s, w)
		}
		s.Copy(zT.RowRange(k.rank, n), w.T())
		s.Syrk(1, w, 1, gram)
	}
	k.z = k.invert(s, zT, choleskyTriangle(s, gram), uses)
}

// dropRounding clears the coefficients that are rounding noise. In the caller's units they
// could tie a short column to a long one, and the least norm would then exploit the tie.
func dropRounding(s *backend.Scope, w backend.Matrix) {
	values := s.Values(w)
	for i, value := range values {
		if math.Abs(value) <= 4*w.Precision().Epsilon() {
			values[i] = 0
		}
	}
	s.Upload(w, backend.HostOf(values, 1, w.Rows(), w.Cols()))
}

// isRounding reports whether a residual of this Frobenius norm is no more than a stable method leaves.
func (k *skeleton) isRounding(size float64) bool {
	return size <= 4*math.Sqrt(float64(k.t.Cols()))*k.t.Precision().Epsilon()*k.largest
}

// unexplained estimates the 2-norm of [0 E]·(I − Z⁺Z), which bounds the first singular value
// that is dropped. E alone overstates it, since W magnifies the noise in C.
func (k *skeleton) unexplained(parent *backend.Scope, residual backend.Matrix) float64 {
	s := parent.Nested()
	defer s.Close()
	n := k.t.Cols()
	project := func(x backend.Matrix) backend.Matrix {
		s.Gemm(-1, k.z.f, k.z.solve(s, x), 1, x)
		return x
	}
	return normEstimate(s, k.t, operator{
		times: func(x backend.Matrix) backend.Matrix {
			return s.Product(residual, project(x).RowRange(k.rank, n))
		},
		transposeTimes: func(y backend.Matrix) backend.Matrix {
			x := s.New(y.Precision(), 1, n, y.Cols())
			s.Fill(x, 0)
			s.Gemm(1, residual.T(), y, 0, x.RowRange(k.rank, n))
			return project(x)
		},
	})
}

// extend adds the columns that the residual shows to be independent, and longer than least.
// It frees the residual and the factors, and reports whether there were any such columns.
func (k *skeleton) extend(s *backend.Scope, residual backend.Matrix, least float64) bool {
	precision, count := residual.Precision(), residual.Cols()
	// The residual is small, and its squares must not underflow.
	s.Affine(residual, 1/least, residual, 0)
	gram := s.New(precision, 1, count, count)
	s.Syrk(1, residual.T(), 0, gram)
	floor := max(1, gramResolution(precision)*slices.Max(s.Values(gram.Diagonal())))
	chosen, triangle := s.PivotedCholesky(gram, slices.Repeat([]float64{floor}, count), 0)
	if !present(triangle) {
		return false
	}
	places, order := make([]int, len(k.order)), make([]int, len(k.order))
	for j := range places {
		places[j] = j
		if j >= k.rank {
			places[j] = k.rank + chosen[j-k.rank]
		}
		order[j] = k.order[places[j]]
	}
	t := s.GatherColumns(k.t, places)
	s.Free(residual, gram, triangle, k.t, k.c.q, k.z.f, k.z.q)
	k.t, k.order, k.rank = t, order, k.rank+triangle.Rows()
	return true
}

// settle checks that what is kept clears the cut-off, given the size of the residual and the
// noise that it bounds. If the residual is more than rounding, it turns C·Z into the truncated SVD.
func (p lowRankProblem) settle(s *backend.Scope, k *skeleton, residual backend.Matrix, size, noise float64) bool {
	k.smallest = k.leastKept(s)
	if !(k.smallest > gapAbove*max(p.stretch, 1)*p.cutoff*k.largest) {
		return false
	}
	if p.unitFree && p.wide() && !p.holdsEachRow(s, k, residual) {
		return false
	}
	if k.isRounding(size) || p.unitFree && size <= p.cutoff*k.largest {
		return true
	}
	// Each half of a sweep of alternating least squares multiplies the error by σᵣ₊₁/σᵣ.
	ratio := gapBelow * noise / k.smallest
	m, n := k.t.Rows(), k.t.Cols()
	for range mostAlternations {
		z := k.invert(s, k.z.f, k.z.triangle, m)
		c := z.solve(s, k.t.T()).T()
		k.c = k.invert(s, c, gramTriangle(s, c), n)
		size *= ratio
		unseen := k.isRounding(size) || size <= k.tolerance*k.smallest
		if unseen || p.unitFree { // the default cut-off drops only the rounding of the data
			return true
		}
		zT := k.c.solve(s, k.t).T()
		k.z = k.invert(s, zT, gramTriangle(s, zT), p.uses())
		size *= ratio
	}
	return false
}

// leastKept estimates the least singular value of C·Z, from the triangular factors of both.
func (k *skeleton) leastKept(parent *backend.Scope) float64 {
	s := parent.Nested()
	defer s.Close()
	c, z := k.c.triangle, k.z.triangle
	return 1 / normEstimate(s, c, operator{
		times: func(x backend.Matrix) backend.Matrix {
			s.SolveUpper(c, x)
			s.SolveLower(z.T(), x)
			return x
		},
		transposeTimes: func(y backend.Matrix) backend.Matrix {
			s.SolveUpper(z, y)
			s.SolveLower(c.T(), y)
			return y
		},
	})
}

// holdsEachRow reports whether the residual is negligible beside each row of T, however
// short. Those are the columns of a wide A.
func (p lowRankProblem) holdsEachRow(s *backend.Scope, k *skeleton, residual backend.Matrix) bool {
	lengths := k.rowLengths(s)
	spread := spreadOf(lengths)
	if spread > hopelessUnits {
		return false
	}
	if spread <= unevenUnits || !present(residual) {
		return true
	}
	tolerance := p.cutoff * k.largest / slices.Max(lengths)
	for i, left := range rowLengths(s, residual) {
		if left > tolerance*lengths[i] {
			return false
		}
	}
	return true
}

// rowsInOwnUnits returns the inverse of (Z·D)ᵀ, unless the units make that too ill conditioned.
func (k *skeleton) rowsInOwnUnits(s *backend.Scope, uses int) (z tallInverse, ok bool) {
	if !k.scaled {
		return k.z, true
	}
	zT := s.Like(k.z.f)
	s.Multiply(zT, k.z.f, k.orderedUnits(s))
	z = k.invert(s, zT, gramTriangle(s, zT), uses)
	z.refinements = max(z.refinements, 1) // so that each entry of X is right, not only the largest
	return z, z.condition <= hopelessUnits
}

// orderedUnits returns the diagonal of D as a column, in the order of k.t.
func (k *skeleton) orderedUnits(s *backend.Scope) backend.Matrix {
	units := make([]float64, len(k.order))
	for place, j := range k.order {
		units[place] = k.units[j]
	}
	return s.FromValues(k.t.Precision(), 1, len(units), 1, units)
}

// places returns the place of each column of T.
func (k *skeleton) places() []int { return placesOf(k.order) }

// placesOf inverts a permutation.
func placesOf(order []int) []int {
	places := make([]int, len(order))
	for place, j := range order {
		places[j] = place
	}
	return places
}
