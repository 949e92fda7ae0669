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
	ut      backend.Matrix   // Uᵀ, R×d, in the sweep's precision
	beta    backend.Matrix   // β̂, R×1, for regression
	moments []backend.Matrix // for each test set, C = LLᵀ/N_test
}

// A subspace is what a stack holds for one N beside its batches.
type subspace struct {
	position int // on the n axis
	n        int
	sigma    []float64
	v        backend.Matrix // N×R in the sweep's precision, for method=direct
	beta     []float64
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

func (w *worker) newStack(members, rank int) *stack {
	st := &stack{ut: w.scope.New(w.precision, members, rank, w.dim)}
	if w.regression {
		st.beta = w.scope.New(backend.Float64, members, rank, 1)
	}
	for range w.tests {
		st.moments = append(st.moments, w.scope.New(backend.Float64, members, rank, rank))
	}
	return st
}

// addSubspace stores the components of the N at the given position as the stack's next member.
func (w *worker) addSubspace(st *stack, position int, sigma []float64, u, v backend.Matrix) {
	t := w.scope.Nested()
	defer t.Close()
	k, sub := len(st.members), subspace{position: position, n: w.ns[position], sigma: sigma}
	t.Copy(st.ut.Member(k), u.T())
	if !w.reduced {
		sub.v = w.scope.Clone(w.precision, v)
	}
	if w.regression {
		// β is a random unit vector, the same for every N and trial.
		beta := w.normals(t, model.RoleRegression, 1, w.dim, 1)
		t.Gemm(1/floats.Norm(t.Values(beta), 2), u.T(), beta.T(), 0, st.beta.Member(k))
		sub.beta = t.Values(st.beta.Member(k))
	}
	for i, set := range w.tests {
		sub.tests = append(sub.tests, w.project(t, set, sub.n, u, st.moments[i].Member(k)))
	}
	st.members = append(st.members, sub)
}

func (w *worker) project(t *backend.Scope, set testSet, n int, u, moments backend.Matrix) projection {
	p, rank := projection{count: w.testCount(set.name, n)}, u.Cols()
	var lt backend.Matrix
	if set.name == gaussianSource {
		deviations := w.gaussianTestVariances(rank)
		for j, variance := range deviations {
			deviations[j] = math.Sqrt(variance)
		}
		lt = w.normals(t, model.RoleGaussianTest, p.count, rank, 1)
		t.Multiply(lt, lt, t.FromValues(backend.Float64, 1, 1, rank, deviations))
		p.beyond = make([]float64, rank)
	} else {
		lt, p.beyond = coordinates(t, set.samples.RowRange(0, p.count), u)
	}
	t.Syrk(1/float64(p.count), lt.T(), 0, moments)
	t.MirrorLower(moments)
	if p.moments = t.Values(moments.Diagonal()); w.regression {
		p.moments = t.Values(moments)
	}
	if p.offsetBeyond = p.beyond; set.offset.Rows() > 0 {
		if !math.IsInf(w.testAlpha, 1) {
			_, p.offsetBeyond = coordinates(t, set.offset.RowRange(0, p.count), u)
		}
		if !w.reduced {
			p.lt = w.scope.Clone(backend.Float64, lt)
		}
	}
	return p
}

// coordinates returns samples·U, and the squared norm left outside each number of components.
func coordinates(t *backend.Scope, samples, u backend.Matrix) (lt backend.Matrix, beyond []float64) {
	lt = t.Product(samples, u)
	beyond = t.Values(t.ReduceRows(backend.SumSquares, lt.T()))
	left := t.Reduce(backend.SumSquares, samples)[0]
	rounding := left * 64 * backend.Float64.Epsilon() * math.Sqrt(float64(samples.Cols()))
	for j, power := range beyond {
		if left -= power; left > rounding && j+1 < samples.Cols() {
			beyond[j] = left
		} else {
			beyond[j] = 0
		}
	}
	return lt, beyond
}

// outside returns α² for the data that is tested on at a rank, and the factor on the
// offset that gives it that α.
func (s *sweep) outside(p projection, rank int) (alphaSquared, factor float64) {
	switch available := p.offsetBeyond[rank-1]; {
	case s.testAlpha == 0 || available == 0:
		return 0, 0
	case math.IsInf(s.testAlpha, 1):
		return available, 1
	default:
		return s.testAlpha * s.testAlpha, s.testAlpha / math.Sqrt(available)
	}
}
