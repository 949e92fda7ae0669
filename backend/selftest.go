package backend

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// The self-test works on copies of T, the matrix with 2 on its diagonal and −1 beside it,
// whose factors, inverse and spectrum are known. It catches wrong answers, not last digits.
const (
	selfTestOrder     = 12
	selfTestTolerance = 1e-3
)

// A knownAnswer is a result on the device, with what each entry of each member should be.
type knownAnswer struct {
	what string
	got  Matrix
	want func(i, j float64) float64
}

// selfTest runs the main primitives, on one matrix and on a batch, since those take different routines.
func selfTest(device driver.Driver) error {
	// A·Aᵀ of a small matrix would be one more product, where that of a large one is a routine of its own.
	ctx := driver.WithRouting(context.Background(), &driver.Routing{Routine: driver.Syrk})
	s := newBackend(device).Scope(ctx)
	defer s.Close()
	answers := slices.Concat(
		normalAnswers(s),
		productAnswers(s, Float64, 1), productAnswers(s, Float64, 3), productAnswers(s, Float32, 1),
		solveAnswers(s, 1), solveAnswers(s, 3),
		spectralAnswers(s, 1), spectralAnswers(s, 3), fusedAnswers(s), tinyAnswers(s, 3), tinyAnswers(s, 6),
		longSolveAnswers(s), inverseAnswers(s),
	)
	compareAnswers(s, answers)
	if err := s.Err(); err != nil {
		return fmt.Errorf("its self-test failed: %w", err)
	}
	return nil
}

func secondDifference(i, j float64) float64 {
	switch math.Abs(i - j) {
	case 0:
		return 2
	case 1:
		return -1
	}
	return 0
}

func secondDifferences(s *Scope, precision Precision, batch int) Matrix {
	const n = selfTestOrder
	values := make([]float64, batch*n*n)
	for at := range values {
		values[at] = secondDifference(float64(at/n%n), float64(at%n))
	}
	return s.FromValues(precision, batch, n, n, values)
}

func normalAnswers(s *Scope) []knownAnswer {
	const n = selfTestOrder
	stream, onHost := Stream{Seed: 1}, make([]float64, n)
	row := kernels.Matrix[float64]{Data: onHost, Rows: 1, Cols: n, RowStride: n, ColStride: 1}
	kernels.FillNormal(nil, row, kernels.Stream(stream), 0, 1)
	normals := s.New(Float64, 1, 1, n)
	s.FillNormal(normals, stream, 0, 1)
	return []knownAnswer{{"a random normal", normals, func(_, j float64) float64 { return onHost[int(j)] }}}
}

func productAnswers(s *Scope, precision Precision, batch int) []knownAnswer {
	square := func(i, j float64) (sum float64) {
		for k := range selfTestOrder {
			sum += secondDifference(i, float64(k)) * secondDifference(float64(k), j)
		}
		return sum
	}
	t := secondDifferences(s, precision, batch)
	gram := s.Like(t)
	s.Syrk(1, t, 0, gram)
	s.MirrorLower(gram)
	return []knownAnswer{
		{"a product", s.Product(t, t), square},
		{"A·Aᵀ", gram, square},
		{"a sum of squares", s.ReduceRows(SumSquares, t), func(i, _ float64) float64 { return square(i, i) }},
	}
}

// parabola solves T·x = 1.
func parabola(i, _ float64) float64 { return (i + 1) * (selfTestOrder - i) / 2 }

func solveAnswers(s *Scope, batch int) []knownAnswer {
	t := secondDifferences(s, Float64, batch)
	failed := s.New(Float64, batch, 1, 1)
	s.Fill(failed, 0)
	ones := func() Matrix {
		column := s.New(Float64, batch, selfTestOrder, 1)
		s.Fill(column, 1)
		return column
	}
	byLU, byCholesky, l := ones(), ones(), s.Clone(Float64, t)
	s.SolveMarking(t, byLU, failed)
	s.CholeskyMarking(l, failed)
	s.SolveLower(l, byCholesky)
	s.SolveUpper(l.T(), byCholesky)
	q, r := s.QR(t, true)
	return []knownAnswer{
		{"a failure flag", failed, func(_, _ float64) float64 { return 0 }},
		{"a Cholesky factor", l.Diagonal(), func(_, j float64) float64 { return math.Sqrt((j + 2) / (j + 1)) }},
		{"a triangular solve", byCholesky, parabola},
		{"an LU solve", byLU, parabola},
		{"a QR factorisation", s.Product(q, r), secondDifference},
	}
}

// longSolveAnswers has a triangle of ones that is too large for one kernel's block, so that x = 1 gives b = 1, 2, 3 and so on.
func longSolveAnswers(s *Scope) []knownAnswer {
	const n = 150
	l, x := s.New(Float64, 1, n, n), s.New(Float64, 1, n, 2)
	s.Fill(l, 1)
	s.ZeroAboveDiagonal(l)
	s.Fill(x, 1)
	b := s.Product(l, x)
	s.SolveLower(l, b)
	s.Add(x, 1, x, -1, b)
	worst := s.ReduceRows(Largest, x.T())
	return []knownAnswer{{"the error of a long triangular solve", worst, func(_, _ float64) float64 { return 0 }}}
}

// inverseAnswers factors the product of a triangle of ones with its transpose. The inverse of that
// triangle has 1 on its diagonal and −1 beside it, so its norm is just under 2.
func inverseAnswers(s *Scope) []knownAnswer {
	const n = 170
	l := s.New(Float64, 1, n, n)
	if !s.InvertsCholesky(l) {
		return nil
	}
	s.Fill(l, 1)
	s.ZeroAboveDiagonal(l)
	z, norms := s.InvertCholesky(s.Product(l, l.T()))
	for _, pair := range norms {
		if !(1.5 < pair[1] && pair[1] <= 2) {
			s.Fail(fmt.Errorf("the norm of an inverse came out as %.6g, not about 2", pair[1]))
		}
	}
	excess := s.Product(z, l.T())
	s.Affine(excess.Diagonal(), 1, excess.Diagonal(), -1)
	worst := s.ReduceRows(Largest, s.ReduceRows(Largest, excess).T())
	return []knownAnswer{{"the error of an inverse", worst, func(_, _ float64) float64 { return 0 }}}
}

func fusedAnswers(s *Scope) []knownAnswer {
	t := secondDifferences(s, Float64, 2)
	ones, x := s.New(Float64, 2, selfTestOrder, 1), s.New(Float64, 2, selfTestOrder, 1)
	s.Fill(ones, 1)
	s.Fill(x, 0)
	s.FusedRidge(x, t, ones, Float64, RidgePlan{RefineAbove: 1, GiveUpAbove: math.Inf(1)})
	return []knownAnswer{{"a fused solve", x, parabola}}
}

// tinyAnswers fits a few columns of T, which take a kernel of their own, to their sum.
func tinyAnswers(s *Scope, cols int) []knownAnswer {
	a := secondDifferences(s, Float64, 2).ColRange(0, cols)
	x := s.New(Float64, 2, cols, 1)
	s.Fill(x, 1)
	b := s.Product(a, x)
	s.Fill(x, 0)
	s.FusedRidge(x, a, b, Float64, RidgePlan{RefineAbove: 1, GiveUpAbove: math.Inf(1)})
	return []knownAnswer{{"a tiny fused solve", x, func(_, _ float64) float64 { return 1 }}}
}

// spectralAnswers needs no eigenvectors, because the driver tests those against the values.
func spectralAnswers(s *Scope, batch int) []knownAnswer {
	t := secondDifferences(s, Float64, batch)
	w, _, eigenFailed := s.Eigen(t)
	u, sigma, vt, svdFailed := s.SVD(t, true)
	s.Multiply(u, u, sigma)
	if slices.Contains(eigenFailed, true) {
		s.Fail(errors.New("an eigendecomposition failed"))
	}
	if slices.Contains(svdFailed, true) {
		s.Fail(errors.New("an SVD failed"))
	}
	spectrum := func(_, j float64) float64 { return 2 + 2*math.Cos(math.Pi*(j+1)/(selfTestOrder+1)) }
	return []knownAnswer{
		{"an eigenvalue", w, spectrum},
		{"a singular value", sigma, spectrum},
		{"U·Σ·Vᵀ", s.Product(u, vt), secondDifference},
	}
}

// compareAnswers brings them all down at once, and fails the scope at the first that is wrong.
func compareAnswers(s *Scope, answers []knownAnswer) {
	const n = selfTestOrder
	members := 0
	for _, answer := range answers {
		members += answer.got.Batch()
	}
	gathered := s.New(Float64, members, n, n)
	s.Fill(gathered, 0)
	first := 0
	for _, answer := range answers {
		m := answer.got
		s.Copy(gathered.Members(first, first+m.Batch()).Block(0, 0, m.Rows(), m.Cols()), m)
		first += m.Batch()
	}
	values := s.Values(gathered)
	for _, answer := range answers {
		m := answer.got
		for at, got := range values[:m.Batch()*n*n] {
			i, j := at/n%n, at%n
			if i >= m.Rows() || j >= m.Cols() {
				continue
			}
			if want := answer.want(float64(i), float64(j)); !(math.Abs(got-want) <= selfTestTolerance) {
				s.Fail(fmt.Errorf("%s came out as %.6g, not %.6g", answer.what, got, want))
				return
			}
		}
		values = values[m.Batch()*n*n:]
	}
}
