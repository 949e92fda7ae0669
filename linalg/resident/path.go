package resident

import (
	"errors"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// Keep says which coefficients of a path are wanted.
type Keep int

// The choices. Best means of the least leave-one-out error.
const (
	KeepBest          Keep = iota // at the one penalty that is best for all targets together
	KeepBestPerTarget             // each column at its own best penalty
	KeepAll                       // at every penalty
)

// Scores are the cross-validation results of a path. Those of a failed member are NaN and −1.
type Scores struct {
	// LeaveOneOut and GCV are mean squared errors, by member, then penalty, then target.
	LeaveOneOut, GCV []float64
	// Best indexes the penalties, by member, then target. Unless KeepBestPerTarget
	// was asked for, a member's targets share one.
	Best []int
}

// RidgePath solves [Ridge] for many penalties from one factorisation: the
// eigendecomposition of the Gram matrix (reported as the route Cholesky) if it
// holds enough digits, and otherwise the SVD. The reports are those of the
// smallest penalty.
//
// Coefficients are handed to emit a few at a time, and are freed when it returns:
// x holds those of the members from first on, at lambdas[l] under KeepAll, and
// otherwise the best, with l = 0. Failed members may be left out.
func RidgePath(s *backend.Scope, a, b backend.Matrix, lambdas []float64, keep Keep, o Options, emit func(first, l int, x backend.Matrix)) (Scores, []Report) {
	if len(lambdas) == 0 || keep < KeepBest || keep > KeepAll {
		s.Fail(errors.New("a path needs at least one penalty, and KeepBest, KeepBestPerTarget or KeepAll"))
	}
	if o.Route == QR {
		s.Fail(errors.New("a path of penalties has no qr route: use auto, cholesky or svd"))
	}
	t := s.Nested()
	defer t.Close()
	sys, b := newRegression(t, a, b, lambdas, o, o.Route != SVD)
	if s.Err() != nil {
		return Scores{}, reportsOf(s, sys.members)
	}
	k, each := b.Cols(), len(lambdas)*b.Cols()
	scores := Scores{make([]float64, len(sys.members)*each), make([]float64, len(sys.members)*each), make([]int, len(sys.members)*k)}
	path{problem: problem{system: sys, Options: o, b: b}, lambdas: lambdas, scored: true, use: func(p path, t *backend.Scope) {
		p.crossValidate(t, scores)
		for _, m := range p.members {
			scores.conclude(m, len(lambdas), k, keep == KeepBestPerTarget)
		}
		p.emitCoefficients(t, scores, keep, emit)
	}}.decompose(t)
	for i, m := range sys.members {
		for j := 0; m.Err != nil && j < each; j++ {
			scores.LeaveOneOut[i*each+j], scores.GCV[i*each+j], scores.Best[i*k+j%k] = math.NaN(), math.NaN(), -1
		}
	}
	return scores, reportsOf(s, sys.members)
}

// A path is a batch of ridge problems with many penalties. On the SVD route
// A = left·Σ·rightᵀ. Through the Gram matrix a wide A has only left, its
// eigenvectors, and a tall A has right, with A·right in place of left.
type path struct {
	problem
	lambdas []float64
	scored  bool                       // leave-one-out errors are wanted
	use     func(path, *backend.Scope) // what to do once the factors are known

	viaGram     bool
	left, right backend.Matrix
	squares     backend.Matrix // of the entries of left, if scored
	projections backend.Matrix // leftᵀB
}

func (p path) where(s *backend.Scope, keep func(*member) bool, step func(path, *backend.Scope)) {
	inputs := []*backend.Matrix{&p.tall, &p.gram, &p.b, &p.left, &p.right, &p.squares}
	where(s, p.members, keep, inputs, []*backend.Matrix{&p.x}, func(t *backend.Scope, members []*member) {
		part := p
		part.members = members
		step(part, t)
	})
}

// penalty returns the member's scaled lambdas[l].
func (p path) penalty(m *member, l int) float64 {
	lambda, _ := m.penalty(p.b.Precision(), p.lambdas[l])
	return lambda
}

// decompose factors each member by the first route that suits it, and uses the factors.
func (p path) decompose(s *backend.Scope) {
	least := slices.Index(p.lambdas, slices.Min(p.lambdas))
	for _, m := range p.members {
		m.lambda = p.penalty(m, least)
	}
	if p.Route != SVD {
		p.where(s, everyMember, path.byEigen)
	}
	s.Free(p.gram)
	if p.gram = (backend.Matrix{}); p.Route != Cholesky {
		p.where(s, everyMember, path.bySVD)
	}
	p.refuseRest()
}

// largestPathLoss bounds κ², the factor by which errors through the Gram matrix exceed ε.
func largestPathLoss(precision backend.Precision) float64 {
	if precision == backend.Float32 {
		return 1e3
	}
	return 1e10
}

func (m *member) conditionAt(lambda float64) float64 {
	root := math.Sqrt(lambda)
	if condition := math.Hypot(m.sigma[0], root) / math.Hypot(m.sigma[len(m.sigma)-1], root); finite(condition) {
		return condition
	}
	return math.Inf(1)
}

func (p path) byEigen(s *backend.Scope) {
	w, v, failed := s.Eigen(p.gram)
	n, values := w.Cols(), s.Values(w)
	for i, m := range p.members {
		m.sigma = values[i*n : (i+1)*n]
		for j, square := range m.sigma {
			m.sigma[j] = math.Sqrt(max(square, 0))
		}
		if m.Condition = m.conditionAt(m.lambda); failed[i] {
			m.Condition = math.Inf(1)
		}
	}
	p.viaGram, p.gram, p.left = true, backend.Matrix{}, v
	limit := largestPathLoss(v.Precision())
	p.where(s, func(m *member) bool {
		return square(m.Condition) <= limit && p.gramSuffices(m.Condition) &&
			(p.Cutoff <= 0 || m.sigma[n-1] > 2*max(p.Cutoff, 1/math.Sqrt(limit))*m.sigma[0])
	}, func(p path, s *backend.Scope) {
		if !p.wide {
			p.left, p.right = s.Product(p.tall, p.left), p.left
		}
		p.squareLeft(s)
		unsafe := p.leverageNearOne(s)
		p.where(s, func(m *member) bool { return !unsafe[m] }, func(p path, s *backend.Scope) {
			for _, m := range p.members {
				m.accept(Cholesky, n)
			}
			p.projections = s.Product(p.left.T(), p.b)
			p.use(p, s)
		})
	})
}

func (p path) bySVD(s *backend.Scope) {
	u, sigma, vt, reports := ThinSVD(s, p.orient(p.tall), true, Options{Route: p.Route})
	if s.Err() != nil {
		return
	}
	n, values := sigma.Cols(), s.Values(sigma)
	most := slices.Index(p.lambdas, slices.Max(p.lambdas))
	kept := perMember(s, u.Precision(), p.members, 1, n, func(i int, kept []float64) {
		m := p.members[i]
		m.sigma = values[i*n : (i+1)*n]
		m.Report, m.solved = p.truncate(p.tall, m.sigma, m.lambda), true
		m.Err = reports[i].Err
		for j := range p.truncate(p.tall, m.sigma, p.penalty(m, most)).Rank {
			kept[j] = 1
		}
	})
	s.Multiply(u, u, kept)
	p.left, p.right, p.projections = u, vt.T(), s.Product(u.T(), p.b)
	p.squareLeft(s)
	p.use(p, s)
}

// panelLength returns how many penalties to work on at once: enough for products
// to run at full rate, in a fraction of the memory that A takes.
func (p path) panelLength() int {
	return max(1, max(p.tall.Cols()/4, min(32, 1<<16/p.tall.Rows()))/p.b.Cols())
}

// A choice gives column j of member i the penalty lambdas[at(i, j)]. Its width is
// 1 if that does not depend on j, and otherwise the number of targets.
type choice struct {
	width int
	at    func(i, j int) int
}

func (p path) emitCoefficients(s *backend.Scope, scores Scores, keep Keep, emit func(first, l int, x backend.Matrix)) {
	k := p.b.Cols()
	choices := []choice{{k, func(i, j int) int { return scores.Best[p.members[i].index*k+j] }}}
	if keep == KeepAll {
		choices = nil
		for l := range p.lambdas {
			choices = append(choices, choice{1, func(int, int) int { return l }})
		}
	}
	l := 0
	for panel := range slices.Chunk(choices, p.panelLength()) {
		x := s.New(p.b.Precision(), len(p.members), p.orient(p.tall).Cols(), len(panel)*k)
		p.coefficients(s, x, panel...)
		for lo, hi := 0, 1; hi <= len(p.members) && s.Err() == nil; hi++ {
			if hi == len(p.members) || p.members[hi].index != p.members[hi-1].index+1 {
				for c := range panel {
					emit(p.members[lo].index, l+c, x.Members(lo, hi).ColRange(c*k, (c+1)*k))
				}
				lo = hi
			}
		}
		l += len(panel)
		s.Free(x)
	}
}

// coefficients fills x with the solutions for the choices, side by side.
func (p path) coefficients(parent *backend.Scope, x backend.Matrix, choices ...choice) {
	s := parent.Nested()
	defer s.Close()
	precision, n, k := x.Precision(), p.tall.Cols(), p.b.Cols()
	index := func(i, j int) int { return choices[j/k].at(i, j%k) }
	weighted, filters, steps := s.New(precision, x.Batch(), n, x.Cols()), make([]backend.Matrix, len(choices)), 0
	for c, pick := range choices {
		filters[c] = perMember(s, precision, p.members, pick.width, n, func(i int, filters []float64) {
			for j := range pick.width {
				lambda := p.penalty(p.members[i], pick.at(i, j))
				if p.fillFilter(filters[j*n:(j+1)*n], p.members[i], lambda); p.viaGram {
					steps = max(steps, p.refinements(p.members[i].conditionAt(lambda)))
				}
			}
		}).T()
		s.Multiply(weighted.ColRange(c*k, (c+1)*k), p.projections, filters[c])
	}
	whole, vectors, y := p.problem, p.right, x
	if whole.x = x; p.viaGram && p.wide {
		vectors, y = p.left, s.Like(weighted)
	}
	s.Gemm(1, vectors, weighted, 0, y)
	if p.viaGram {
		var minusLambda backend.Matrix
		if steps > 0 {
			whole.b = s.New(precision, p.b.Batch(), p.b.Rows(), x.Cols())
			for c := range choices {
				s.Copy(whole.b.ColRange(c*k, (c+1)*k), p.b)
			}
			minusLambda = perMember(s, precision, p.members, 1, x.Cols(), func(i int, row []float64) {
				for j := range row {
					row[j] = -p.penalty(p.members[i], index(i, j))
				}
			})
		}
		whole.refine(s, y, minusLambda, func(y backend.Matrix) {
			s.Gemm(1, vectors.T(), y, 0, weighted)
			for c, filter := range filters {
				s.Multiply(weighted.ColRange(c*k, (c+1)*k), weighted.ColRange(c*k, (c+1)*k), filter)
			}
			s.Gemm(1, vectors, weighted, 0, y)
		}, steps)
	}
	whole.unscale(s, func(i, j int) float64 { return p.lambdas[index(i, j)] })
}

// fillFilter gives the factors that take projections to coefficients.
func (p path) fillFilter(filter []float64, m *member, lambda float64) {
	if p.viaGram {
		for j, sigma := range m.sigma {
			filter[j] = 1 / (sigma*sigma + lambda)
		}
		return
	}
	for j := range p.truncate(p.tall, m.sigma, lambda).Rank {
		filter[j] = shrunkInverse(m.sigma[j], lambda)
	}
}
