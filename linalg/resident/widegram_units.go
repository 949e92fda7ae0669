package resident

import "github.com/ridgeless/ridgeless/backend"

// A graded A is cut as A·D⁻¹. What is kept of it is then some equations K·X = C, where K has full
// row rank. Their least solution in the caller's units is Q·S⁻ᵀC, for Kᵀ = Q·S.

// keptEquations are K·X = C.
type keptEquations struct {
	k, c backend.Matrix
	// toC is the map from B to C, up to a rotation of B. So S⁻ᵀ·toC has the norm of A⁺.
	toC operator
	// unitRows is K·D⁻¹ if its rows are not orthonormal, and otherwise absent.
	unitRows backend.Matrix
}

// finishInUnits fills the X of a graded member, given the root for A·D⁻¹ and the ratio of its last value to the cut-off.
// It reports false if D would magnify the errors too far.
func (p problem) finishInUnits(s *backend.Scope, judged problem, g gramRoot, gap float64) bool {
	m := p.members[0]
	var e keptEquations
	if p.wide {
		e = p.keptOfWide(s, g)
	} else {
		e = p.keptOfTall(s, judged, g)
	}
	triangle, timesQ, stretch := p.factorKept(s, e.k)
	if present(e.unitRows) && stretch > hopelessUnits { // some of which is their own κ, and not D's doing
		unskewed := overTranspose(s, triangle, productWith(s, e.unitRows))
		stretch = m.columns.scaleRange[1] * normEstimate(s, e.unitRows, unskewed)
	}
	if !unitsAreHarmless(m, stretch, gap <= nearRounding) {
		return false
	}
	s.SolveLower(triangle.T(), e.c)
	inverse := overTranspose(s, triangle, e.toC)
	if mayTieColumns(stretch, gap) {
		y := inverse.transposeTimes(s.Clone(backend.Float64, e.c))
		if p.tiesColumns(g.rank(), worstMisfits(s, y, e.c)[0]) {
			return false
		}
	}
	timesQ(p.x, e.c)

	largest := normByGram(s, p.gram, rowOf(s, []float64{1}))
	m.Condition = largest * normEstimate(s, triangle, inverse.transposed())
	return true
}

// keptOfWide returns WᵀA·X = WᵀB.
func (p problem) keptOfWide(s *backend.Scope, g gramRoot) keptEquations {
	wT := g.form(s).T()
	return keptEquations{k: s.Product(wT, p.tall.T()), c: s.Product(wT, p.b), toC: productWith(s, wT)}
}

// keptOfTall returns Z·D·X = Z·(the solution for A·D⁻¹), where the rows of Z span what is kept.
func (p problem) keptOfTall(s *backend.Scope, judged problem, g gramRoot) keptEquations {
	judged.finishByGramRoot(s, g)
	z := g.keptRows(s)
	e := keptEquations{k: s.Like(z), c: s.Product(z, judged.x), unitRows: z}
	s.Multiply(e.k, z, p.units(s))
	e.toC = operator{
		times:          func(y backend.Matrix) backend.Matrix { return s.Product(z, g.times(s, y)) },
		transposeTimes: func(y backend.Matrix) backend.Matrix { return g.transposeTimes(s, s.Product(z.T(), y)) },
	}
	return e
}

// factorKept returns S, the product with Q, and the κ of S. Cholesky serves where its ε·κ² is far below float32's rounding.
func (p problem) factorKept(s *backend.Scope, k backend.Matrix) (
	triangle backend.Matrix, timesQ func(dst, y backend.Matrix), condition float64,
) {
	if p.mildlyGraded(p.members[0]) {
		gram := s.New(backend.Float64, 1, k.Rows(), k.Rows())
		s.Syrk(1, k, 0, gram)
		if r, estimates := factorGram(s, gram); estimates[0].condition <= hopelessUnits {
			return r, func(dst, y backend.Matrix) {
				s.SolveUpper(r, y)
				s.Gemm(1, k.T(), y, 0, dst)
			}, estimates[0].condition
		}
	}
	triangle, timesQ = sortedQR(s, k, s.Values(p.units(s)))
	return triangle, timesQ, estimateTriangle(s, triangle, 2)[0].condition
}

// overTranspose returns S⁻ᵀ·M.
func overTranspose(s *backend.Scope, triangle backend.Matrix, m operator) operator {
	lower := factor{overLower, triangle.T()}
	return operator{
		times:          func(x backend.Matrix) backend.Matrix { return lower.apply(s, m.times(x)) },
		transposeTimes: func(y backend.Matrix) backend.Matrix { return m.transposeTimes(lower.transposed().apply(s, y)) },
	}
}
