package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// negligibleEntry returns the size up to which an entry of M counts as noise, where A·D⁻¹ = U·M. It takes the level of the
// noise, and the extreme singular values of M. That size is below a column's share of the noise, and far below the weakest row.
func negligibleEntry(a backend.Matrix, rank int, floor, largest, least float64) float64 {
	const farBelow = 1024
	share := math.Sqrt(float64(min(a.Rows(), a.Cols())) / float64(a.Cols()))
	// A direction that is weak in any units has much of itself within that bound, so only typical noise is cleared.
	const weakRow, typicalNoise = 1e-6, 1.0 / 8
	if rank == a.Rows() && least < weakRow*largest {
		share *= typicalNoise
	}
	return min(share*floor, least/(farBelow*math.Sqrt(float64(a.Cols()))))
}

// rowBasis returns orthonormal rows that span those of M·diag(scales), for an M of full row rank.
func rowBasis(s *backend.Scope, m backend.Matrix, scales []float64, negligible float64) (backend.Matrix, error) {
	rank, n := m.Rows(), m.Cols()
	form := newEchelon(s.Values(m.T()), scales, negligible)
	for form.steps < rank && form.uneven() && s.Err() == nil {
		form.eliminate()
	}
	// The columns that are left are of one size, so any basis of the last rows will do.
	basis := s.FromValues(backend.Float64, 1, n, rank, form.entries).T()
	if form.steps > 0 {
		head := basis.RowRange(0, form.steps)
		s.Multiply(head, head, rowOf(s, scales))
	}
	if form.steps < rank {
		tail := basis.RowRange(form.steps, rank)
		q, _ := s.QR(tail.T(), true)
		s.Multiply(tail, q.T(), rowOf(s, form.liveScales()))
	}
	// The rows are now far from dependent, and CholeskyQR2 keeps each entry's relative accuracy.
	s.Divide(basis, basis, s.ReduceRows(backend.Largest, basis))
	gram := s.New(backend.Float64, 1, rank, rank)
	for range 2 {
		s.Syrk(1, basis, 0, gram)
		if s.Cholesky(gram)[0] {
			return basis, errNoConvergence
		}
		s.SolveLower(gram, basis)
	}
	return basis, nil
}

// An echelon is a pivoted QR factorisation of M in progress, on the host. It takes
// first the columns that are largest in the caller's units, and clears the rest of a
// column once that is noise. So a large column that repeats others is expressed by them
// alone: its rounding errors would outweigh a small column, and move the minimum norm.
type echelon struct {
	entries     []float64 // by columns
	scales      []float64
	residuals   []float64 // the norms of the columns' rows from steps on
	negligible  float64
	rank, steps int
}

func newEchelon(entries, scales []float64, negligible float64) *echelon {
	e := &echelon{entries: entries, scales: scales, residuals: make([]float64, len(scales)), negligible: negligible}
	e.rank = len(entries) / len(scales)
	for j := range scales {
		e.measure(j)
	}
	return e
}

func (e *echelon) column(j int) []float64 { return piece(e.entries, j, e.rank) }

// rest returns the part of column j that is not yet eliminated.
func (e *echelon) rest(j int) []float64 { return e.column(j)[e.steps:] }

func (e *echelon) measure(j int) {
	rest := e.rest(j)
	e.residuals[j] = math.Sqrt(kernels.Dot(rest, rest))
	if e.residuals[j] <= e.negligible || e.scales[j] == 0 {
		e.residuals[j] = 0
		clear(rest)
	}
}

// liveScales returns the scales of the columns that have a residual, and zero for the others.
func (e *echelon) liveScales() []float64 {
	live := slices.Clone(e.scales)
	for j, residual := range e.residuals {
		if residual == 0 {
			live[j] = 0
		}
	}
	return live
}

func (e *echelon) uneven() bool { return spreadUnder(e.liveScales(), 0) > 4*evenSpread }

// pivot returns, of the columns whose residual is nearly the largest in the caller's
// units, the one that has lost the least to cancellation.
func (e *echelon) pivot() int {
	largest := 0.0
	for j, residual := range e.residuals {
		largest = max(largest, residual*e.scales[j])
	}
	best := -1
	for j, residual := range e.residuals {
		if 8*residual*e.scales[j] >= largest && (best < 0 || residual > e.residuals[best]) {
			best = j
		}
	}
	return best
}

// eliminate reflects the rows so that the pivot column has zeros below the next one.
func (e *echelon) eliminate() {
	pivot := e.pivot()
	v := slices.Clone(e.rest(pivot))
	diagonal := -math.Copysign(e.residuals[pivot], v[0])
	v[0] -= diagonal
	tau := 2 / kernels.Dot(v, v)
	e.steps++
	for j, residual := range e.residuals {
		if residual == 0 {
			continue
		}
		reflected := e.column(j)[e.steps-1:]
		kernels.Axpy(-tau*kernels.Dot(v, reflected), v, reflected)
		if j == pivot {
			clear(e.rest(j))
		}
		e.measure(j)
	}
}
