package resident

import (
	"fmt"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// Ridge returns the X that minimises |AX − B|² + λ|X|², for A of any shape. With
// λ = 0 it is the least-squares solution of minimum norm. A or B may be a batch of
// one that serves every member.
func Ridge(s *backend.Scope, a, b backend.Matrix, lambda float64, o Options) (x backend.Matrix, reports []Report) {
	each, eachReports := RidgeEach(s, a, b, []float64{lambda}, o)
	return each[0], eachReports[0]
}

// RidgeEach is [Ridge] for each of a few penalties, which share one Gram matrix.
// Its results are indexed by penalty, then by member. For many, see [RidgePath].
func RidgeEach(s *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options) (x []backend.Matrix, reports [][]Report) {
	t := s.Nested()
	defer t.Close()
	sys, b := newRegression(t, a, b, lambdas, o, o.Route != SVD)
	for l, lambda := range lambdas {
		p := problem{system: sys, Options: o, b: b, x: s.New(a.Precision(), len(sys.members), a.Cols(), b.Cols())}
		p.members = copyMembers(sys.members)
		p.solve(t, lambda, l == len(lambdas)-1)
		p.unscale(t, func(int, int) float64 { return lambda })
		x, reports = append(x, p.x), append(reports, reportsOf(s, p.members))
	}
	return x, reports
}

// Pinv returns the Moore–Penrose pseudoinverse of A.
func Pinv(s *backend.Scope, a backend.Matrix, o Options) (x backend.Matrix, reports []Report) {
	s.Fail(o.Validate())
	t := s.Nested()
	defer t.Close()
	p := problem{system: newSystem(t, a, 0, o.Route != SVD), Options: o, x: s.Like(a.T())}
	p.solve(t, 0, true)
	p.unscale(t, func(int, int) float64 { return 0 })
	return p.x, reportsOf(s, p.members)
}

// newRegression checks and scales the inputs of a ridge problem.
func newRegression(s *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options, wantGram bool) (system, backend.Matrix) {
	s.Fail(o.Validate(lambdas...))
	if a.Batch() == 1 && b.Batch() > 1 {
		a = spread(s, a, b.Batch())
	}
	if a.Rows() != b.Rows() || a.Precision() != b.Precision() || b.Batch() != a.Batch() && b.Batch() != 1 {
		s.Fail(fmt.Errorf("the matrices A (%v) and B (%v) need the same rows, precision and batch length", a, b))
	}
	sys := newSystem(s, a, slices.Max(append([]float64{0}, lambdas...)), wantGram)
	if s.Err() != nil {
		return sys, b
	}
	return sys, sys.scaleTargets(s, b)
}

// A problem is a batch of ridge problems with one penalty, on its way down the routes.
type problem struct {
	system
	Options
	b, x backend.Matrix // without b, X is the pseudoinverse
	q, r backend.Matrix // the factors so far
}

// where calls route on the pending members that keep accepts.
func (p problem) where(s *backend.Scope, keep func(*member) bool, route func(problem, *backend.Scope)) {
	inputs := []*backend.Matrix{&p.tall, &p.b, &p.q, &p.r}
	where(s, p.members, keep, inputs, []*backend.Matrix{&p.x}, func(t *backend.Scope, members []*member) {
		part := p
		part.members = members
		route(part, t)
	})
}

// solve fills X for the scaled problem. The last use of the Gram matrix may overwrite it.
func (p problem) solve(s *backend.Scope, lambda float64, lastUse bool) {
	if s.Err() != nil {
		return
	}
	for _, m := range p.members {
		m.lambda, _ = m.penalty(p.x.Precision(), lambda)
	}
	if p.Route == SVD {
		p.where(s, everyMember, problem.bySVD)
	} else {
		gram := p.gram
		if !lastUse {
			gram = s.Clone(gram.Precision(), gram)
		}
		p.throughGram(s, gram)
		s.Free(gram)
		if p.Route != Cholesky {
			p.where(s, everyMember, problem.byHouseholder)
		}
	}
	p.refuseRest()
}

// refuseRest fails the members that a forced route has left unsolved.
func (p problem) refuseRest() {
	for _, m := range choose(p.members, (*member).pending).members {
		size := fmt.Sprintf("its condition number is about %.1e", m.Condition)
		if math.IsInf(m.Condition, 1) {
			size = "it is singular to working precision"
		}
		m.Route = p.Route
		m.Err = fmt.Errorf("the matrix is %w for %v (%s): use auto or svd, or a larger penalty", ErrIllConditioned, p.Route, size)
	}
}

// penalties returns f(λ) for each member, as 1×1 matrices.
func (p problem) penalties(s *backend.Scope, f func(float64) float64) backend.Matrix {
	return perMember(s, p.x.Precision(), p.members, 1, 1, func(i int, v []float64) { v[0] = f(p.members[i].lambda) })
}

func (p problem) penalised() bool {
	return slices.ContainsFunc(p.members, func(m *member) bool { return m.lambda > 0 })
}

// fillRootPenalty sets the square dst to √λ·I.
func (p problem) fillRootPenalty(s *backend.Scope, dst backend.Matrix) {
	s.Fill(dst, 0)
	s.Copy(dst.Diagonal(), p.penalties(s, math.Sqrt))
}

// A factor is one n×n step of a solve.
type factor struct {
	kind factorKind
	m    backend.Matrix
}

type factorKind int

const (
	times     factorKind = iota // y ← M·y
	rowScale                    // y ← diag(M)·y, for the column M
	overLower                   // y ← M⁻¹y
	overUpper
)

// applyFactors returns K·y, where K applies the factors in order, or Kᵀ·y. It may overwrite y.
func applyFactors(s *backend.Scope, factors []factor, transposed bool, y backend.Matrix) backend.Matrix {
	for i, f := range factors {
		if transposed {
			if f = factors[len(factors)-1-i]; f.kind != rowScale {
				f.m = f.m.T()
			}
		}
		switch {
		case f.kind == times:
			y = s.Product(f.m, y)
		case f.kind == rowScale:
			s.Multiply(y, y, f.m)
		case (f.kind == overLower) != transposed:
			s.SolveLower(f.m, y)
		default:
			s.SolveUpper(f.m, y)
		}
	}
	return y
}

// finish fills X, given that (TᵀT + λI)⁻¹Tᵀ = K·Qᵀ, where K applies the factors
// in order. Every route has that form. The factors may be overwritten.
func (p problem) finish(s *backend.Scope, q backend.Matrix, factors ...factor) {
	switch {
	case !present(p.b):
		k := factors[0].m
		if factors[0].kind == times {
			factors = factors[1:]
		} else {
			k = identity(s, q.Precision(), q.Batch(), q.Cols())
		}
		s.Gemm(1, applyFactors(s, factors, false, k), q.T(), 0, p.orient(p.x))
	case p.wide:
		s.Gemm(1, q, applyFactors(s, factors, true, spread(s, p.b, q.Batch())), 0, p.x)
	default:
		s.Copy(p.x, applyFactors(s, factors, false, s.Product(q.T(), p.b)))
	}
}
