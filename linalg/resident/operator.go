package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A small design with very many targets is solved for B = I, in float64. That gives the operator
// K = (AᵀA + λI)⁻¹Aᵀ, and X = K·B is one product in the data's precision.

// appliesOperator reports whether the triangular solves and checks that this saves cost far more than K.
func appliesOperator(a, b backend.Matrix, lambdas []float64, o Options) bool {
	const fewestTargets, checkingCost, margin = 48, 32, 4
	long, short := float64(max(a.Rows(), a.Cols())), float64(min(a.Rows(), a.Cols()))
	saving, cost := float64(b.Cols())*(short+checkingCost), float64(a.Rows())*(long+short)
	if b.Cols() < max(fewestTargets, 5*a.Rows()) || saving < margin*cost {
		return false
	}
	plain := o.Route == Auto && o.Cutoff == 0 && !o.Kernel && !o.framed()
	fits := a.Rows() == b.Rows() && a.Precision() == b.Precision() && (a.Batch() == b.Batch() || b.Batch() == 1)
	return plain && fits && o.Validate(lambdas...) == nil
}

// ridgeIntoByOperator is [RidgeInto] for such a regression. X may lie by columns.
func ridgeIntoByOperator(parent *backend.Scope, x, a, b backend.Matrix, lambda float64) []Report {
	s := parent.Nested()
	defer s.Close()
	design := convert(s, backend.Float64, a)
	operator, reports := formOperator(s, design, a.Precision(), lambda)
	longRows := a.Cols() >= 3*a.Rows() // whose X takes most of the time on any route
	if a.Precision() == backend.Float32 && lambda == 0 && !longRows {
		dropRoundingFromOperator(s, operator, reports, a)
	}
	designSquares, operatorSquares := s.Reduce(backend.SumSquares, design), s.Reduce(backend.SumSquares, operator)
	if s.Err() != nil {
		return unlessFailed(s, reports)
	}

	members := newMembers(a.Batch())
	served := choose(members, func(m *member) bool {
		i := m.index
		return operatorServes(reports[i], a.Precision(), math.Sqrt(designSquares[i]), math.Sqrt(operatorSquares[i]))
	})
	if !served.empty() {
		part := served.room(s, x)
		applyOperator(s, served.members, part, served.gather(s, operator), served.gather(s, b))
		served.scatter(s, x, part)
	}

	rest := choosePending(members, everyMember)
	if len(rest.members) == len(members) && !x.ColumnMajor() {
		return ridgeIntoByFactors(s, x, a, b, lambda, Options{})
	}
	rest.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		part := s.New(x.Precision(), len(rest.members), x.Rows(), x.Cols())
		return part, ridgeIntoByFactors(s, part, rest.gather(s, a), rest.gather(s, b), lambda, Options{})
	})
	return unlessFailed(s, reports)
}

// formOperator returns K, for an A that was rounded to the precision data.
func formOperator(s *backend.Scope, a backend.Matrix, data backend.Precision, lambda float64) (backend.Matrix, []Report) {
	// The normal equations of a wide A leave ε·κ² in A·K, which a target along its first singular vector would show.
	strict := a.Rows() < a.Cols() && data == backend.Float64
	eye, lambdas := identity(s, backend.Float64, 1, a.Rows()), []float64{lambda}
	if fusesRidge(s, a, eye, lambdas, Options{}) {
		fused := newFusedRidge(s, a, eye, lambda, 0)
		fused.strict, fused.forOperator = strict, true
		return fused.solve(s)
	}
	t := newRegression(s, a, eye, lambdas, Options{})
	t.strict = strict
	operators, reports := t.solveEach(s)
	return operators[0], reports[0]
}

// mayBeDeficient is the κ from which a member may have a null space to drop.
const mayBeDeficient = 1e5

// dropRoundingFromOperator forms K again for such members of a float32 A. In float64, its rounding has counted as data.
func dropRoundingFromOperator(s *backend.Scope, operator backend.Matrix, reports []Report, a backend.Matrix) {
	doubtful := choose(newMembers(len(reports)), func(m *member) bool { return reports[m.index].Condition > mayBeDeficient })
	doubtful.redo(s, operator, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		part, eye := doubtful.gather(s, a), identity(s, backend.Float32, 1, a.Rows())
		narrow := s.Like(part.T())
		partReports := ridgeIntoByFactors(s, narrow, part, eye, 0, Options{})
		return convert(s, backend.Float64, narrow), partReports
	})
}

// applyOperator sets X = K·B, and marks as solved the members for which both X and B are finite.
func applyOperator(s *backend.Scope, members []*member, x, operator, b backend.Matrix) {
	// With K laid out as X is, whole columns of X are summed at once.
	if x.ColumnMajor() {
		operator = s.Clone(x.Precision(), operator.T()).T()
	}
	s.Gemm(1, convert(s, x.Precision(), operator), b, 0, x)
	smaller := x
	if b.Rows() < x.Rows() {
		smaller = b
	}
	largest := s.Reduce(backend.Largest, smaller)
	for i, m := range members {
		m.solved = math.Abs(largest[i%len(largest)]) <= largestSafeEntry
	}
}

// ruinsOperator reports whether a member is too ill conditioned, and plainly has no null space to drop.
func ruinsOperator(e *backend.RidgeEstimate) bool {
	return e.Smallest > 0 && e.Largest > probationLimit*e.Smallest && e.Largest <= mayBeDeficient*e.Smallest
}

// operatorServes judges K by its report and the Frobenius norms. The rounding of K·B
// leaves a residual of about ε·|A|·|K|/rank, where a solve would leave ε.
func operatorServes(report Report, data backend.Precision, designNorm, operatorNorm float64) bool {
	const mostAmplification = 12
	sound := report.Err == nil && report.Condition <= probationLimit
	inScale := inRange(data, designNorm) && inRange(data, operatorNorm)
	return sound && inScale && designNorm*operatorNorm <= mostAmplification*float64(report.Rank)
}
