package resident

import "github.com/ridgeless/ridgeless/backend"

// A targetGroup is the columns of B that share a penalty.
type targetGroup []run

func targetsUnder[T comparable](lambda T, lambdas []T) (columns targetGroup) {
	for j, own := range lambdas {
		if own == lambda {
			columns = extend(columns, j)
		}
	}
	return columns
}

// room returns a new matrix for those columns of m.
func (g targetGroup) room(s *backend.Scope, m backend.Matrix) backend.Matrix {
	return s.New(m.Precision(), m.Batch(), m.Rows(), g[len(g)-1].end())
}

func (g targetGroup) gather(s *backend.Scope, whole backend.Matrix) backend.Matrix {
	part := g.room(s, whole)
	for _, r := range g {
		s.Copy(part.ColRange(r.at, r.end()), whole.ColRange(r.lo, r.hi))
	}
	return part
}

func (g targetGroup) scatter(s *backend.Scope, whole, part backend.Matrix) {
	for _, r := range g {
		s.Copy(whole.ColRange(r.lo, r.hi), part.ColRange(r.at, r.end()))
	}
}

// ridgePerTargetApart is [RidgePerTarget] for members whose Gram matrix costs too little to share.
// One that fails under any penalty is solved again as a whole, which finds the fault in the caller's columns.
func ridgePerTargetApart(parent *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options) (
	x backend.Matrix, reports []Report,
) {
	x = o.newX(parent, a, b)
	hasFault := make([]bool, max(x.Batch(), 0))
	for l, lambda := range distinctOf(lambdas) {
		s, group := parent.Nested(), targetsUnder(lambda, lambdas)
		part := group.room(s, x)
		own := ridgeIntoByFactors(s, part, a, group.gather(s, b), lambda, o)
		group.scatter(s, x, part)
		s.Close()
		if l == 0 {
			reports = own
		}
		for i := range own {
			hasFault[i] = hasFault[i] || own[i].Err != nil
		}
	}
	var failed selection
	for i := range hasFault {
		if hasFault[i] {
			failed.runs = extend(failed.runs, i)
		}
	}
	failed.redo(parent, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		o.Weights = failed.gather(s, o.Weights)
		return newRegression(s, failed.gather(s, a), failed.gather(s, b), lambdas, o).solvePerTarget(s)
	})
	return x, unlessFailed(parent, reports)
}
