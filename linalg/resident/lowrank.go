package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// lowRankSize is the side of a square from which a rank-revealing factorisation beats the SVD.
const lowRankSize = 64

// lowRankPays reports whether it does so for an m×n matrix, m ≥ n: one of as much work, unless it is very thin.
func lowRankPays(m, n int) bool {
	const thinnest = 24
	return n >= thinnest && float64(m)*square(float64(n)) >= lowRankSize*lowRankSize*lowRankSize
}

// A lowRankProblem is a ridge problem or a pseudoinverse of one matrix whose rank may be
// deficient. Below, T is the m×n Aᵀ if A is wide, or square and to be inverted, and otherwise A.
type lowRankProblem struct {
	a      backend.Matrix // finite, and in range
	gram   backend.Matrix // the lower triangle of TᵀT; formed here if absent
	b      backend.Matrix // absent for the pseudoinverse
	lambda float64
	cutoff float64 // relative to σ₁
	// tolerance is a relative error that neither the rank nor the rounded result can show. It may be 0.
	tolerance float64
	// unitFree judges the rank on A's columns scaled to one size.
	unitFree bool
	// stretch, unless 0, is how far centring has magnified the rounding of the scaled columns.
	stretch float64
	// shortRows are the rows of float32 data that must be checked by themselves.
	shortRows []int
	// deficient says that full rank is known to be in doubt. Otherwise a matrix that
	// looks merely ill conditioned is left to Householder QR.
	deficient bool
	// oneStage leaves to other routes a matrix whose rank the Gram matrix does not show.
	oneStage bool
	// onlyLowRank also leaves them one whose rank is above a quarter of its side.
	onlyLowRank bool
}

// A lowRankOutcome is a report, or what a failure showed. The rank is then 0 if it is worth trying again with deficient set.
type lowRankOutcome struct {
	Report
	solved bool
	pivots []float64 // as for a skeleton
	gain   float64   // as for tiesColumns, or 0 if no column can be tied
}

// solve fills X from a factorisation T ≈ C·Z that stops at the rank. It succeeds only if
// the singular values have a gap at the cut-off, and otherwise leaves X alone.
func (p lowRankProblem) solve(parent *backend.Scope, x backend.Matrix) lowRankOutcome {
	s := parent.Nested()
	defer s.Close()
	k, ok := p.findSkeleton(s)
	failure := lowRankOutcome{Report: Report{Rank: k.rank}, pivots: k.pivots}
	if !ok || !p.holdsShortRows(s, &k) {
		return failure
	}
	z, ok := k.rowsInOwnUnits(s, p.uses())
	if !ok {
		return failure
	}
	if k.corrections > 0 {
		p.finishByCorrections(s, x, k)
	} else {
		p.finish(s, x, k, z)
	}
	root := math.Sqrt(p.lambda) / slices.Max(k.units)
	condition := math.Hypot(k.largest, root) / math.Hypot(k.smallest, root)
	outcome := lowRankOutcome{Report: Report{Route: QR, Rank: k.rank, Condition: max(1, condition)}}
	if mayTieColumns(spreadOf(k.units), k.smallest/(p.cutoff*k.largest)) {
		outcome.gain = k.gain(s, x, z)
	}
	outcome.solved = s.Err() == nil
	return outcome
}

func (p lowRankProblem) wide() bool {
	return p.a.Rows() < p.a.Cols() || p.a.Rows() == p.a.Cols() && !present(p.b)
}

func (p lowRankProblem) tall() backend.Matrix {
	if p.wide() {
		return p.a.T()
	}
	return p.a
}

// uses returns the number of columns that each factor is solved for.
func (p lowRankProblem) uses() int {
	if present(p.b) {
		return p.b.Cols()
	}
	return p.tall().Cols()
}

// finish fills X. With y = Z·x, the least x is Z⁺y, so the penalty is λ|Z⁺y|², and
// (TᵀT + λI)⁻¹Tᵀ is Z⁺ times the first m columns of [C; √λ·Z⁺]⁺. z applies (Zᵀ)⁺.
func (p lowRankProblem) finish(s *backend.Scope, x backend.Matrix, k skeleton, z tallInverse) {
	precision, m, n := x.Precision(), p.tall().Rows(), p.tall().Cols()
	c := k.c
	var zInverse backend.Matrix
	if p.lambda > 0 || !present(p.b) {
		zInverse = s.New(precision, 1, n, k.rank)
		z.solveTransposed(s, zInverse, identity(s, precision, 1, k.rank))
	}
	if p.lambda > 0 {
		stacked := s.New(precision, 1, m+n, k.rank)
		s.Copy(stacked.RowRange(0, m), k.c.f)
		s.Affine(stacked.RowRange(m, m+n), math.Sqrt(p.lambda), zInverse, 0)
		c = k.invert(s, stacked, gramTriangle(s, stacked), p.uses())
	}
	// solveForT sets the m rows of dst to the first m of C⁺ᵀ·Y.
	solveForT := func(dst, y backend.Matrix) {
		if p.lambda == 0 {
			c.solveTransposed(s, dst, y)
			return
		}
		padded := s.New(precision, 1, m+n, y.Cols())
		c.solveTransposed(s, padded, y)
		s.Copy(dst, padded.RowRange(0, m))
	}
	switch {
	case !present(p.b) && p.wide():
		solveForT(x, s.GatherColumns(zInverse.T(), k.places()))
	case !present(p.b):
		solveForT(x.T(), s.GatherColumns(zInverse.T(), k.places()))
	case p.wide():
		ordered := s.GatherColumns(p.b.T(), k.order).T()
		solveForT(x, z.solve(s, ordered))
	default:
		padded := s.New(precision, 1, c.f.Rows(), p.b.Cols())
		s.Fill(padded, 0)
		s.Copy(padded.RowRange(0, m), p.b)
		ordered := s.Like(x)
		z.solveTransposed(s, ordered, c.solve(s, padded))
		s.Copy(x, s.GatherColumns(ordered.T(), k.places()).T())
	}
}
