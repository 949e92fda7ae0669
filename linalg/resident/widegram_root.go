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
	order, places []int          // the columns of T by pivot, and the inverse of that
	r, c          backend.Matrix // with their columns in that order
	sigma         []float64
	weak          weakPart
}

// A weakPart holds V and P, for vectors in the order of the pivots. With no values, V and Y are absent.
type weakPart interface {
	// join overwrites X with P·X + V·Y.
	join(s *backend.Scope, x, y backend.Matrix)
	// split overwrites X with P·X, and sets Y to VᵀX.
	split(s *backend.Scope, x, y backend.Matrix)
}

// nothingWeak is that of a T whose columns are all strong.
type nothingWeak struct{}

func (nothingWeak) join(_ *backend.Scope, _, _ backend.Matrix)  {}
func (nothingWeak) split(_ *backend.Scope, _, _ backend.Matrix) {}

// The pivots of T₁ are above strongPivot times the cut-off, and its singular values must be above strongValue
// times it. X errs by about the inverse square of their ratio to the cut-off.
const strongPivot, strongValue = 160, 16

// rootOfGram cuts T, given its Gram matrix. The margins on both sides of the
// cut-off grow by the factor widening. It reports false if it fails.
func rootOfGram(s *backend.Scope, tall, gram backend.Matrix, cutoff, widening float64) (g gramRoot, ok bool) {
	const gramNoise, faintRow = 4, 8 // times ε, and times less than the cut-off
	n, trace := gram.Rows(), 0.0
	for _, entry := range s.Values(gram.Diagonal()) {
		trace += entry
	}
	// With one floor for all columns, the pivots come in the order of their size.
	floor := max(gramNoise*backend.Float64.Epsilon()*trace/float64(n), math.SmallestNonzeroFloat64)
	order, trapezoid := s.PivotedCholesky(gram, slices.Repeat([]float64{floor}, n), cutoff/faintRow/widening)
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
	case strong == n:
		g.weak = nothingWeak{}
	case iterationPays(tall, strong, found):
		g.weak, g.sigma = g.iterateWeak(s, tall, trapezoid, cutoff)
	default:
		g.weak, g.sigma = g.solveWeak(s, tall, cutoff)
	}
	return g, g.weak != nil
}

// iterationPays weighs the multiply-adds of iterateWeak, on so many rows, against those of solveWeak.
func iterationPays(tall backend.Matrix, strongRows, weakRows int) bool {
	const eigenCost = 5 // times the cube of the order
	m, n, strong := float64(tall.Rows()), float64(tall.Cols()), float64(strongRows)
	found, all := float64(weakRows), n-strong
	iterating := n*strong*(strong/2+4*found) + found*(2*m*n+found*(m/2+2*n+eigenCost*found))
	solving := all * (strong*(m+strong/2) + all*(m/2+strong/2+(1.5+eigenCost)*all))
	return iterating < solving
}

func (g gramRoot) rank() int { return g.r.Rows() + len(g.sigma) }

// weakRows returns the rows of Y that belong to V, which may be absent.
func (g gramRoot) weakRows(y backend.Matrix) backend.Matrix {
	if len(g.sigma) == 0 {
		return backend.Matrix{}
	}
	return y.RowRange(g.r.Rows(), g.rank())
}

// overSigma divides those by Σ.
func (g gramRoot) overSigma(s *backend.Scope, y backend.Matrix) {
	if weak := g.weakRows(y); present(weak) {
		s.Divide(weak, weak, rowOf(s, g.sigma).T())
	}
}

// times returns W·Y, and overwrites Y.
func (g gramRoot) times(s *backend.Scope, y backend.Matrix) backend.Matrix {
	x := s.New(backend.Float64, 1, len(g.order), y.Cols())
	defer s.Free(x)
	strong := x.RowRange(0, g.r.Rows())
	s.Fill(x, 0)
	s.Copy(strong, y.RowRange(0, g.r.Rows()))
	s.SolveUpper(g.r, strong)
	g.overSigma(s, y)
	g.weak.join(s, x, g.weakRows(y))
	return gatherRows(s, x, g.places)
}

// transposeTimes returns WᵀX.
func (g gramRoot) transposeTimes(s *backend.Scope, x backend.Matrix) backend.Matrix {
	y, pivoted := s.New(backend.Float64, 1, g.rank(), x.Cols()), gatherRows(s, x, g.order)
	defer s.Free(pivoted)
	g.weak.split(s, pivoted, g.weakRows(y))
	g.overSigma(s, y)
	strong := y.RowRange(0, g.r.Rows())
	s.Copy(strong, pivoted.RowRange(0, g.r.Rows()))
	s.SolveLower(g.r.T(), strong)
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
	defer s.Free(rows)
	s.Divide(rows.RowRange(0, strong), g.c, rowOf(s, rowLengths(s, g.c)).T())
	if weak := g.weakRows(rows); present(weak) {
		s.Fill(weak, 0)
		g.weak.join(s, weak.T(), identity(s, backend.Float64, 1, len(g.sigma)))
	}
	return s.GatherColumns(rows, g.places)
}
