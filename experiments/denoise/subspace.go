package denoise

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/experiments/internal/model"
)

// A stack holds the training subspaces of consecutive N at one rank R, as the members
// of device batches. Those of a lower rank are their leading parts.
type stack struct {
	members []subspace
	// inPixels marks a stack whose batches take U = I; it holds no ut and no v.
	inPixels bool
	ut       backend.Matrix   // Uᵀ, R×d, in the sweep's precision
	beta     backend.Matrix   // β̂, R×1, for regression
	moments  []backend.Matrix // for each test set, C = LLᵀ/N_test
}

// A subspace is what a stack holds for one N beside its batches.
type subspace struct {
	position int // on the n axis
	n        int
	sigma    []float64
	v        backend.Matrix // N×R in the sweep's precision, for method=direct
	beta     []float64
	mean     []float64 // that was taken from the training samples, or nil
	tests    []projection
}

// A projection is a test set seen from a subspace.
type projection struct {
	count   int
	moments []float64 // C's diagonal; for regression all of it
	// beyond[r−1] is the squared norm of the samples outside the first r components,
	// and offsetBeyond the same for the set's offset.
	beyond, offsetBeyond []float64
	lt                   backend.Matrix // Lᵀ, count×R, where trials need it
}

func (w *worker) newStack(members, rank int, inPixels bool) *stack {
	st := &stack{inPixels: inPixels, moments: make([]backend.Matrix, len(w.tests))}
	if w.sweep.regression {
		st.beta = w.scope.New(backend.Float64, members, rank, 1)
	}
	if !inPixels {
		st.ut = w.scope.New(w.sweep.precision, members, rank, w.sweep.dim)
		for i := range st.moments {
			st.moments[i] = w.scope.New(backend.Float64, members, rank, rank)
		}
	}
	return st
}

// addSubspace stores the components of one N as the stack's next member.
func (w *worker) addSubspace(st *stack, sub subspace, sigma []float64, u, v backend.Matrix) {
	t := w.scope.Nested()
	defer t.Close()
	k := len(st.members)
	sub.sigma = sigma
	if !st.inPixels {
		t.Copy(st.ut.Member(k), u.T())
		if !w.sweep.reduced {
			sub.v = w.scope.Clone(w.sweep.precision, v.T()).T() // by columns, as the trials read it
		}
	}
	if w.sweep.regression {
		beta := w.sweep.regressionVector(t)
		projected := t.Product(beta, u)
		sub.beta = t.Values(projected)
		if !st.inPixels {
			beta = projected
		}
		t.Copy(st.beta.Member(k), beta.T())
	}
	for i := range w.tests {
		step := t.Nested()
		seen, lt := w.project(step, w.tests[i], sub, u)
		sub.tests = append(sub.tests, seen)
		if st.inPixels {
			st.moments[i] = w.pixelMoments(step, &w.tests[i], lt, u)
		} else {
			setMoments(step, st.moments[i].Member(k), lt)
		}
		step.Close()
	}
	st.members = append(st.members, sub)
}

// regressionVector returns the row β: a random unit vector, the same for every N and trial.
func (s *sweep) regressionVector(scope *backend.Scope) backend.Matrix {
	beta := s.normals(scope, model.RoleRegression, 1, s.dim, 1)
	scope.Affine(beta, 1/floats.Norm(scope.Values(beta), 2), beta, 0)
	return beta
}

// setMoments sets dst to the mean of x·xᵀ over the rows x of samples.
func setMoments(s *backend.Scope, dst, samples backend.Matrix) {
	s.Syrk(1/float64(samples.Rows()), samples.T(), 0, dst)
	s.MirrorLower(dst)
}

// pixelMoments returns TTᵀ/N_test for T = UL, which is the same for every N if T is a source.
func (w *worker) pixelMoments(t *backend.Scope, set *testSet, lt, u backend.Matrix) backend.Matrix {
	if set.pixelMoments.Rows() == 0 || set.name == gaussianSource || set.name == trainingSource {
		set.pixelMoments = w.scope.New(backend.Float64, 1, w.sweep.dim, w.sweep.dim)
		setMoments(t, set.pixelMoments, t.Product(lt, u.T()))
	}
	return set.pixelMoments
}

// project returns what the theory and the trials need of a test set, and its Lᵀ.
func (w *worker) project(t *backend.Scope, set testSet, sub subspace, u backend.Matrix) (
	p projection, lt backend.Matrix,
) {
	p.count = w.sweep.testCount(set.name, sub.n)
	rank := u.Cols()
	var powers []float64
	if set.name == gaussianSource {
		deviations := w.sweep.gaussianTestVariances(rank)
		for j, variance := range deviations {
			deviations[j] = math.Sqrt(variance)
		}
		lt = w.sweep.normals(t, model.RoleGaussianTest, p.count, rank, 1)
		t.Multiply(lt, lt, t.FromValues(backend.Float64, 1, 1, rank, deviations))
		powers = t.Values(t.ReduceRows(backend.SumSquares, lt.T()))
		p.beyond = make([]float64, rank)
	} else {
		samples := set.samples.RowRange(0, p.count)
		if sub.mean != nil {
			samples = t.Clone(backend.Float64, samples)
			t.Add(samples, 1, samples, -1, w.sweep.testMean(t, set.name, sub.mean))
		}
		lt, powers, p.beyond = coordinates(t, samples, u)
	}
	if w.sweep.regression {
		moments := t.New(backend.Float64, 1, rank, rank)
		setMoments(t, moments, lt)
		p.moments = t.Values(moments)
	} else {
		p.moments = powers
		floats.Scale(1/float64(p.count), p.moments)
	}
	p.offsetBeyond = p.beyond
	if set.offset.Rows() > 0 {
		if !w.sweep.rawTests {
			_, _, p.offsetBeyond = coordinates(t, set.offset.RowRange(0, p.count), u)
		}
		if !w.sweep.reduced {
			p.lt = w.scope.Clone(backend.Float64, lt)
		}
	}
	return p, lt
}

// coordinates returns samples·U, the squared norm of each of its columns, and the
// squared norm left outside each number of components.
func coordinates(t *backend.Scope, samples, u backend.Matrix) (lt backend.Matrix, powers, beyond []float64) {
	rank := u.Cols()
	lt = t.Product(samples, u)
	norms := t.New(backend.Float64, 1, rank+1, 1) // the last is that of the samples
	t.Copy(norms.RowRange(0, rank), t.ReduceRows(backend.SumSquares, lt.T()))
	reduceInto(t, norms.RowRange(rank, rank+1), backend.SumSquares, samples)
	values := t.Values(norms)

	powers, left := values[:rank], values[rank]
	rounding := left * 64 * backend.Float64.Epsilon() * math.Sqrt(float64(samples.Cols()))
	beyond = make([]float64, rank)
	for j, power := range powers {
		left -= power
		if left > rounding && j+1 < samples.Cols() {
			beyond[j] = left
		}
	}
	return lt, powers, beyond
}

// outside returns α² for the data that is tested on at a rank, and the factor on the
// offset that gives it that α.
func (s *sweep) outside(p projection, rank int) (alphaSquared, factor float64) {
	switch available := p.offsetBeyond[rank-1]; {
	case !s.unprojected() || available == 0:
		return 0, 0
	case s.rawTests:
		return available, 1
	default:
		return s.testAlpha * s.testAlpha, s.testAlpha / math.Sqrt(available)
	}
}
