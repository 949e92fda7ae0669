package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// probeStream starts every iteration. Its role is apart from those of the experiments.
var probeStream = backend.Stream{Role: 1 << 31}

// probeWidth is the number of vectors that an estimate iterates at once.
const probeWidth = 4

// From the order longVector a GPU solves for one vector in far less time than for several. One takes a round more to be as sure.
const longVector = 1024

// newProbe returns columns of n standard normals. They are stored by columns, which are long enough to fill vectors.
func newProbe(s *backend.Scope, precision backend.Precision, n, width int) backend.Matrix {
	rows := s.New(precision, 1, width, n)
	s.FillNormal(rows, probeStream, 0, 1)
	return rows.T()
}

// factorGram overwrites the lower triangle of a Gram matrix G, and returns the R
// of G = RᵀR, with arbitrary entries below its diagonal.
func factorGram(s *backend.Scope, gram backend.Matrix) (r backend.Matrix, estimates []estimate) {
	r, inverse, estimates := factorAndInvert(s, gram)
	s.Free(inverse)
	return r, estimates
}

// estimateFactors is estimateTriangle for Cholesky factors, some of which have failed.
func estimateFactors(s *backend.Scope, r backend.Matrix, failed []bool) []estimate {
	if !slices.Contains(failed, false) {
		return slices.Repeat([]estimate{singular}, len(failed))
	}
	estimates := estimateTriangle(s, r, 2)
	for i := range estimates {
		if failed[i] {
			estimates[i] = singular
		}
	}
	return estimates
}

// estimateTriangle estimates the extreme singular values of each upper triangular R,
// by power and inverse iteration on RᵀR. Parts of R below the diagonal are cleared.
func estimateTriangle(s *backend.Scope, r backend.Matrix, rounds int) []estimate {
	// A fused iteration has one vector, and takes a round more to be as sure as a block.
	if norms, fused := s.FusedTriangleNorms(r, rounds+1); fused {
		estimates := make([]estimate, len(norms))
		for i, pair := range norms {
			estimates[i] = estimateFrom(pair[0], pair[1])
		}
		return estimates
	}
	// Products go by panels of columns, so that most of the empty triangle is never touched.
	n := r.Rows()
	panel := max(256, (n+7)/8)
	if !s.Backend().SharesHostMemory() { // a GPU would pay for each panel's launch
		panel = n
	}
	for lo := 0; lo < n; lo += panel {
		size := min(panel, n-lo)
		s.ZeroAboveDiagonal(r.Block(lo, lo, size, size).T())
	}
	multiply := squareOperator{
		forward: func(y, x backend.Matrix) {
			beta := 0.0
			for lo := (n - 1) / panel * panel; lo >= 0; lo -= panel {
				hi := min(lo+panel, n)
				s.Gemm(1, r.Block(0, lo, hi, hi-lo), x.RowRange(lo, hi), beta, y.RowRange(0, hi))
				beta = 1
			}
		},
		back: func(x, y backend.Matrix) {
			for lo := 0; lo < n; lo += panel {
				hi := min(lo+panel, n)
				s.Gemm(1, r.Block(0, lo, hi, hi-lo).T(), y.RowRange(0, hi), 0, x.RowRange(lo, hi))
			}
		},
	}
	divide := squareOperator{
		inPlace: true,
		forward: func(y, _ backend.Matrix) { s.SolveLower(r.T(), y) },
		back:    func(x, _ backend.Matrix) { s.SolveUpper(r, x) },
	}
	return estimateExtremes(s, r, multiply, divide, rounds)
}

// A squareOperator multiplies by a square M, or by Mᵀ. The destination comes first.
type squareOperator struct {
	forward, back func(dst, src backend.Matrix)
	inPlace       bool // the two are the same matrix
}

// estimateExtremes estimates the norms of a batch of square matrices and of their inverses.
func estimateExtremes(parent *backend.Scope, like backend.Matrix, matrix, inverse squareOperator,
	rounds int,
) []estimate {
	s := parent.Nested()
	defer s.Close()
	precision, batch, n := like.Precision(), like.Batch(), like.Rows()
	width, forwardRounds := min(probeWidth, n), min(rounds, 2) // a rough σ₁ is enough
	if batch == 1 && n >= longVector && !s.Backend().SharesHostMemory() {
		width, forwardRounds, rounds = 1, forwardRounds+1, rounds+1
	}
	probe := newProbe(s, precision, n, width)
	x, spare := s.New(precision, batch, width, n).T(), s.New(precision, batch, width, n).T()

	// iterate leaves in the two rows of squares each vector's |·|² before and after the last product.
	iterate := func(op squareOperator, rounds int, squares backend.Matrix) {
		y := spare
		if op.inPlace {
			y = x
		}
		s.Copy(x, probe)
		for range rounds - 1 {
			op.forward(y, x)
			op.back(x, y)
			largest := s.ReduceRows(backend.Largest, x.T())
			s.Divide(x, x, convert(s, precision, largest.T()))
		}
		op.forward(y, x)
		s.Copy(squares.RowRange(0, 1), s.ReduceRows(backend.SumSquares, y.T()).T())
		op.back(x, y)
		s.Copy(squares.RowRange(1, 2), s.ReduceRows(backend.SumSquares, x.T()).T())
	}
	squares := s.New(backend.Float64, batch, 4, width)
	iterate(matrix, forwardRounds, squares.RowRange(0, 2))
	iterate(inverse, rounds, squares.RowRange(2, 4))

	values := s.Values(squares)
	estimates := make([]estimate, batch)
	for i := range estimates {
		largest := growth(piece(values, 2*i, 2*width))
		inverted := growth(piece(values, 2*i+1, 2*width))
		estimates[i] = estimateFrom(largest, inverted)
	}
	return estimates
}

// estimateFrom takes the norms of a factor and of its inverse.
func estimateFrom(largest, inverted float64) estimate {
	e := estimate{condition: max(1, largest*inverted), smallest: 1 / inverted}
	if !finite(e.condition) || inverted == 0 {
		e = singular
	}
	e.factored = true
	return e
}

// growth returns the most that a vector grew, given the squared norms of all before and then of all after.
func growth(squares []float64) float64 {
	before, after := squares[:len(squares)/2], squares[len(squares)/2:]
	most := 0.0
	for j := range before {
		most = max(most, after[j]/before[j])
	}
	return math.Sqrt(most)
}

// estimateScaled is estimateTriangle for the chosen members of R, with column j of
// a member divided by scale(m, j).
func estimateScaled(parent *backend.Scope, chosen selection, r backend.Matrix, rounds int,
	scale func(m *member, j int) float64,
) []estimate {
	s := parent.Nested()
	defer s.Close()
	scales := perMember(s, r.Precision(), chosen.members, r.Cols(), 1, func(i int, scales []float64) {
		for j := range scales {
			scales[j] = scale(chosen.members[i], j)
		}
	})
	lower := chosen.gather(s, r.T())
	scaled := newInLayout(s, lower, lower.Batch())
	s.Divide(scaled, lower, scales)
	return estimateTriangle(s, scaled.T(), rounds)
}

// largestSingularValue estimates σ₁ of one matrix in float64 by subspace iteration. It is from below, and usually within 1%.
func largestSingularValue(parent *backend.Scope, a backend.Matrix) float64 {
	const width, rounds = 8, 3
	s := parent.Nested()
	defer s.Close()
	x := newProbe(s, backend.Float64, a.Cols(), min(width, a.Cols()))
	for range rounds {
		x, _ = s.QR(s.Product(a.T(), s.Product(a, x)), true)
	}
	_, sigma, _, _ := s.SVD(s.Product(a, x), false)
	return s.Values(sigma)[0]
}
