package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// Only the weak directions of T need an eigendecomposition. Pivoted Cholesky orders its columns as [T₁ T₂], where
// every singular value of T₁ is far above the cut-off, and gives the rows C = Q₁ᵀT for T₁ = Q₁·R. What is kept of T
// then acts on those rows and on some weak vectors V, with the values Σ. If P projects on both,
//
//	(TᵀT)⁺ ≈ W·Wᵀ, where W = [P·[R⁻¹; 0]  V·Σ⁻¹]

// A gramRoot is such a W, which is never formed.
type gramRoot struct {
	order, places []int // the columns of T by pivot, and the inverse of that
	r, c          backend.Matrix
	weakPart
}

// The pivots of T₁ are above strongPivot times the cut-off, and its singular values must be above strongValue
// times it. X errs by about the inverse square of their ratio to the cut-off.
const strongPivot, strongValue = 160, 16

// rootOfGram cuts T, given its Gram matrix. The margins on both sides of the
// cut-off grow by the factor widening. It reports false if it fails.
func rootOfGram(s *backend.Scope, tall, gram backend.Matrix, cutoff, widening float64) (g gramRoot, ok bool) {
	const gramNoise, faintRow = 4, 8 // times ε, and times less than the cut-off
	floors := s.Values(gram.Diagonal())
	for j, entry := range floors {
		floors[j] = max(gramNoise*backend.Float64.Epsilon()*entry, math.SmallestNonzeroFloat64)
	}
	order, trapezoid := s.PivotedCholesky(gram, floors, cutoff/faintRow/widening)
	if !present(trapezoid) {
		return g, false
	}
	pivots := s.Values(trapezoid.Diagonal())
	strong := slices.IndexFunc(pivots, func(pivot float64) bool { return pivot < strongPivot*widening*cutoff })
	if strong < 0 {
		strong = len(pivots)
	}
	if strong == 0 {
		return g, false
	}
	g = gramRoot{order: order, places: placesOf(order), r: trapezoid.Block(0, 0, strong, strong)}
	if estimateTriangle(s, g.r, 1)[0].smallest < strongValue*widening*cutoff {
		return g, false
	}
	g.c = trapezoid.RowRange(0, strong)
	switch found := len(pivots) - strong; {
	case strong == gram.Rows():
		g.project = func(*backend.Scope, backend.Matrix) {}
	case iterationPays(tall, strong, found):
		g.weakPart = g.iterateWeak(s, tall, s.GatherColumns(trapezoid, g.places), cutoff)
	default:
		g.weakPart = g.solveWeak(s, tall, cutoff)
	}
	return g, g.project != nil
}

func (g gramRoot) rank() int { return g.r.Rows() + len(g.sigma) }

// times returns W·Y, and overwrites Y.
func (g gramRoot) times(s *backend.Scope, y backend.Matrix) backend.Matrix {
	strong := g.r.Rows()
	padded := s.New(backend.Float64, 1, len(g.order), y.Cols())
	defer s.Free(padded)
	s.Fill(padded, 0)
	s.Copy(padded.RowRange(0, strong), y.RowRange(0, strong))
	s.SolveUpper(g.r, padded.RowRange(0, strong))
	x := s.GatherColumns(padded.T(), g.places).T()
	g.project(s, x)
	if len(g.sigma) > 0 {
		weak := y.RowRange(strong, g.rank())
		s.Divide(weak, weak, rowOf(s, g.sigma).T())
		s.Gemm(1, g.v, weak, 1, x)
	}
	return x
}

// transposeTimes returns WᵀX, and overwrites X.
func (g gramRoot) transposeTimes(s *backend.Scope, x backend.Matrix) backend.Matrix {
	strong, y := g.r.Rows(), s.New(backend.Float64, 1, g.rank(), x.Cols())
	if len(g.sigma) > 0 {
		weak := y.RowRange(strong, g.rank())
		s.Gemm(1, g.v.T(), x, 0, weak)
		s.Divide(weak, weak, rowOf(s, g.sigma).T())
	}
	g.project(s, x)
	chosen := s.GatherColumns(x.T(), g.order[:strong]).T()
	defer s.Free(chosen)
	s.Copy(y.RowRange(0, strong), chosen)
	s.SolveLower(g.r.T(), y.RowRange(0, strong))
	return y
}

// solve overwrites X with W·Wᵀ·X.
func (g gramRoot) solve(parent *backend.Scope, x backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	s.Copy(x, g.times(s, g.transposeTimes(s, x)))
}

// form returns W.
func (g gramRoot) form(s *backend.Scope) backend.Matrix {
	eye := identity(s, backend.Float64, 1, g.rank())
	defer s.Free(eye)
	return g.times(s, eye)
}

// least returns the least singular value that is kept.
func (g gramRoot) least(s *backend.Scope) float64 {
	if len(g.sigma) > 0 {
		return g.sigma[len(g.sigma)-1]
	}
	return 1 / normEstimate(s, g.r, operator{
		times:          func(y backend.Matrix) backend.Matrix { return g.times(s, y) },
		transposeTimes: func(x backend.Matrix) backend.Matrix { return g.transposeTimes(s, x) },
	})
}

// keptRows returns a new row-major matrix whose rows have length 1, and span what is kept.
func (g gramRoot) keptRows(s *backend.Scope) backend.Matrix {
	strong, rows := g.r.Rows(), s.New(backend.Float64, 1, g.rank(), len(g.order))
	c := s.GatherColumns(g.c, g.places)
	defer s.Free(c)
	s.Divide(rows.RowRange(0, strong), c, rowOf(s, rowLengths(s, c)).T())
	if len(g.sigma) > 0 {
		s.Copy(rows.RowRange(strong, g.rank()), g.v.T())
	}
	return rows
}
