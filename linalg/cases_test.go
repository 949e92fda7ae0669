package linalg_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// These are inputs on which other libraries have failed their users.

func rowsOf(cols int, values ...float64) *mat.Dense {
	return mat.NewDense(len(values)/cols, cols, values)
}

func TestHardLeastSquares(t *testing.T) {
	singular := rowsOf(3, 1, 2, 3, 4, 5, 6, 7, 8, 9)
	ramp := mat.NewDense(100_000, 1, nil)
	ramp.Apply(func(i, _ int, _ float64) float64 { return float64(i) }, ramp)
	thin, minimumNorm := rowsOf(2, 1, 1, 1e-4, 0, 0, 1e-4), scaled(1.0/36, rowsOf(1, -23, -2, 19))
	cases := []struct {
		name       string
		a, b, want *mat.Dense
		lambda     float64
		rank       int
		loss       float64 // the error allowed, in ε
	}{
		{"rank-deficient", singular, singular, scaled(1.0/6, rowsOf(3, 5, 2, -1, 2, 2, 2, -1, 2, 5)), 0, 2, 50},
		{"wide and singular", rowsOf(3, 1, 2, 3, 2, 4, 6), rowsOf(1, 14, 28), rowsOf(1, 1, 2, 3), 0, 1, 10},
		{"all zeros", rowsOf(2, 0, 0, 0, 0), rowsOf(1, 1, 1), rowsOf(1, 0, 0), 0, 0, 0},
		{"ridge too small to matter", singular, rowsOf(1, 1, 0, 0), minimumNorm, 1e-30, 2, 50},
		{"ridge just above the noise", singular, rowsOf(1, 1, 0, 0), minimumNorm, 1e-20, 2, 50},
		{"Gram matrix loses the answer", thin, product(thin, rowsOf(1, 1, 2)), rowsOf(1, 1, 2), 0, 2, 1e3},
		{"very tall", ramp, scaled(3, ramp), rowsOf(1, 3), 0, 1, 20},
		{"very wide", mat.DenseCopyOf(ramp.T()), rowsOf(1, mat.Sum(product(ramp.T(), ramp))), ramp, 0, 1, 20},
	}
	for _, p := range precisions {
		s := openSolver(t, backend.Options{Memory: 32 << 20})
		for _, c := range cases {
			t.Run(p.String()+"/"+c.name, func(t *testing.T) {
				a, b := batchOf(p, c.a), batchOf(p, c.b)
				got := must(s.Ridge(t.Context(), a, b, c.lambda))
				near(t, "Ridge", got.X.Matrix(0), c.want, c.loss*p.Epsilon())
				path := must(s.RidgePath(t.Context(), a, b, []float64{1, c.lambda}, linalg.KeepAll))
				near(t, "RidgePath", path.X[1].Matrix(0), c.want, c.loss*p.Epsilon())
				if got.Reports[0].Rank != c.rank || path.Reports[0].Rank != c.rank || got.X.Precision() != p {
					t.Errorf("got %+v and %+v in %v, want rank %d", got.Reports[0], path.Reports[0], got.X.Precision(), c.rank)
				}
			})
		}
	}
}

func TestTinyPenaltiesNeverMagnifyNoise(t *testing.T) {
	s, rng := newSolver(t), seeded(1)
	for _, shape := range [][2]int{{30, 12}, {12, 30}} {
		a, b := plant(rng, shape[0], shape[1], geometric(7, 10)), gaussian(rng, shape[0], 1)
		for lambda := 1e-40; lambda < 1; lambda *= 10 {
			got := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), lambda))
			near(t, got.Reports[0].Route.String(), got.X.Matrix(0), a.ridge(b, lambda), 1e-7)
		}
	}
}

func TestSteepSpectrum(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		want := []float64{1, 1e-9, 1e-18}
		a := batchOf(p, mat.NewDiagDense(3, want))
		f := must(s.SVD(t.Context(), a))
		for i, sigma := range f.S.Float64s() {
			if math.Abs(sigma/want[i]-1) > 4*p.Epsilon() {
				t.Errorf("σ[%d] = %g", i, sigma)
			}
		}
		for cutoff, rank := range map[float64]int{0: p.Size() / 4, -1: 3, 1e-12: 2, 1e-3: 1} {
			s.Cutoff = cutoff
			inverse := must(s.Pinv(t.Context(), a))
			if got := must(s.SingularValues(t.Context(), a)).Reports[0].Rank; got != rank || inverse.Reports[0].Rank != rank {
				t.Errorf("cutoff %g: ranks %d and %d, want %d", cutoff, got, inverse.Reports[0].Rank, rank)
			}
			near(t, "Pinv", product(inverse.X.Matrix(0), a.Matrix(0)), mat.NewDiagDense(3, append(geometric(rank, 1), make([]float64, 3-rank)...)), 8*p.Epsilon())
		}
	})
}

func TestCutoffAppliesToWellConditionedMatrices(t *testing.T) {
	s, rng := newSolver(t), seeded(2)
	s.Cutoff = 0.3
	a, b := plant(rng, 9, 4, []float64{1, 0.8, 0.25, 0.2}), gaussian(rng, 9, 1)
	cut := planted{u: a.u, v: a.v, sigma: []float64{1, 0.8, 0, 0}}
	near(t, "Ridge", must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), 2)).X.Matrix(0), cut.ridge(b, 2), 1e-14)
	near(t, "RidgePath", must(s.RidgePath(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), []float64{2}, linalg.KeepAll)).X[0].Matrix(0), cut.ridge(b, 2), 1e-14)
}

// everySolver returns the main result of each solver on A and B.
func everySolver(t *testing.T, s linalg.Solver) map[string]func(a, b linalg.Batch) (linalg.Batch, error) {
	solution := func(x linalg.Solution, err error) (linalg.Batch, error) { return x.X, err }
	factors := func(f linalg.Factors, err error) (linalg.Batch, error) { return f.S, err }
	return map[string]func(a, b linalg.Batch) (linalg.Batch, error){
		"SVD":            func(a, _ linalg.Batch) (linalg.Batch, error) { return factors(s.SVD(t.Context(), a)) },
		"SingularValues": func(a, _ linalg.Batch) (linalg.Batch, error) { return factors(s.SingularValues(t.Context(), a)) },
		"TruncatedSVD":   func(a, _ linalg.Batch) (linalg.Batch, error) { return factors(s.TruncatedSVD(t.Context(), a, 2)) },
		"Pinv":           func(a, _ linalg.Batch) (linalg.Batch, error) { return solution(s.Pinv(t.Context(), a)) },
		"Ridge":          func(a, b linalg.Batch) (linalg.Batch, error) { return solution(s.Ridge(t.Context(), a, b, 0)) },
		"RidgePerTarget": func(a, b linalg.Batch) (linalg.Batch, error) {
			return solution(s.RidgePerTarget(t.Context(), a, b, []float64{0, 1}))
		},
		"RidgePath": func(a, b linalg.Batch) (linalg.Batch, error) {
			path, err := s.RidgePath(t.Context(), a, b, []float64{0, 1}, linalg.KeepAll)
			if path.X == nil {
				return linalg.Batch{}, err
			}
			return path.X[0], err
		},
	}
}

func TestNonFiniteInputIsLocated(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for name, solve := range everySolver(t, s) {
			for _, bad := range []float64{math.Inf(1), math.Inf(-1), math.NaN()} {
				_, err := solve(batchOf(p, rowsOf(3, 1, 1, 1, 1, 1, bad, 1, 1, 1)), batchOf(p, rowsOf(2, 1, 2, 3, 4, 5, 6)))
				if !errors.Is(err, linalg.ErrNotFinite) || !strings.Contains(err.Error(), "row 1, column 2") {
					t.Errorf("%s with %v in A: %v", name, bad, err)
				}
				_, err = solve(batchOf(p, eye(3)), batchOf(p, rowsOf(2, 1, 2, 3, 4, bad, 6)))
				if strings.HasPrefix(name, "Ridge") && (err == nil || !strings.HasPrefix(err.Error(), "B is") || !strings.Contains(err.Error(), "row 2, column 0")) {
					t.Errorf("%s with %v in B: %v", name, bad, err)
				}
			}
		}
	})
}

// Members that take different routes are interleaved, and one holds NaN.
func TestOneBadMemberLosesNoOther(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for _, shape := range [][2]int{{6, 4}, {16, 50}, {50, 16}} {
			rng, n := seeded(3), min(shape[0], shape[1])
			var as, bs []mat.Matrix
			for i := range 11 {
				sigma := [][]float64{geometric(n, 1.2), geometric(n-1, 3), geometric(n, 40), geometric(n, 0.3/math.Sqrt(p.Epsilon()))}[i%4]
				as, bs = append(as, scaled([]float64{1, 1, 1e25}[i%3], plant(rng, shape[0], shape[1], sigma))), append(bs, gaussian(rng, shape[0], 2))
			}
			as[2].(*mat.Dense).Set(1, 3, math.NaN())
			for name, solve := range everySolver(t, s) {
				got, err := solve(batchOf(p, as...), batchOf(p, bs...))
				var failure *linalg.BatchError
				if !errors.As(err, &failure) || !slices.Equal(failure.Failed, []int{2}) || !strings.Contains(err.Error(), "member 2") {
					t.Fatalf("%s: %v", name, err)
				}
				for i := range as {
					if i != 2 {
						near(t, name, got.Matrix(i), must(solve(batchOf(p, as[i]), batchOf(p, bs[i]))).Matrix(0), 10*math.Sqrt(p.Epsilon()))
					} else if !math.IsNaN(got.Matrix(i).At(0, 0)) {
						t.Errorf("%s: the failed member is not NaN", name)
					}
				}
			}
		}
	})
}

func TestOverflowingResultIsAnError(t *testing.T) {
	_, err := newSolver(t).Ridge(t.Context(), linalg.FromMatrix(rowsOf(1, 1e-250)), linalg.FromMatrix(rowsOf(1, 1e250)), 0)
	if !errors.Is(err, linalg.ErrNotFinite) {
		t.Error(err)
	}
}

func TestBadArgumentsNameTheCause(t *testing.T) {
	s, a := newSolver(t), linalg.FromMatrix(eye(2))
	with := func(change func(*linalg.Solver)) error {
		changed := s
		change(&changed)
		return second(changed.Pinv(t.Context(), a))
	}
	huge := linalg.FromSlice(make([]float32, 4<<20), 1, 1, 4<<20)
	for want, err := range map[string]error{
		"no Backend":               with(func(s *linalg.Solver) { s.Backend = nil }),
		"unknown route":            with(func(s *linalg.Solver) { s.Route = 9 }),
		"below 1":                  with(func(s *linalg.Solver) { s.Cutoff = math.NaN() }),
		"budget is negative":       with(func(s *linalg.Solver) { s.Memory = -1 }),
		"A cannot be used: it is":  second(s.SVD(t.Context(), linalg.Batch{})),
		"B cannot be used: it is":  second(s.Ridge(t.Context(), a, linalg.FromMatrix((*mat.Dense)(nil)), 0)),
		"at least one matrix":      second(s.Pinv(t.Context(), linalg.FromMatrix(&mat.Dense{}))),
		"3 values do not make":     second(s.Pinv(t.Context(), linalg.FromSlice([]float64{1, 2, 3}, 1, 2, 2))),
		"rank from 1 to 2":         second(s.TruncatedSVD(t.Context(), a, 3)),
		"finite λ ≥ 0":             second(s.Ridge(t.Context(), a, a, -1)),
		"one row for each sample":  second(s.Ridge(t.Context(), a, linalg.FromMatrix(eye(3)), 0)),
		"as many of each":          second(s.Ridge(t.Context(), batchOf(backend.Float64, eye(2), eye(2)), batchOf(backend.Float64, eye(2), eye(2), eye(2)), 0)),
		"one for each column":      second(s.RidgePerTarget(t.Context(), a, a, []float64{1})),
		"at least one penalty":     second(s.RidgePath(t.Context(), a, a, nil, linalg.KeepAll)),
		"KeepBestPerTarget":        second(s.RidgePath(t.Context(), a, a, []float64{1}, 7)),
		"fewer members, targets o": second(s.Ridge(t.Context(), huge, huge, 1)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func second[T any](_ T, err error) error { return err }

// Sums of equal terms round the same way each time, so the Gram matrix of these
// dependent columns is much further from singular than ε.
func TestDummyVariablesWithAnIntercept(t *testing.T) {
	const rows = 500_000
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for _, level := range []float64{0.1, 2.3} {
			a, b := mat.NewDense(rows, 3, nil), mat.NewDense(rows, 1, nil)
			for i := range rows {
				a.Set(i, 0, level)
				a.Set(i, 1+min(i%3, 1), level)
				b.Set(i, 0, 3*level)
			}
			got := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, b), 0))
			if near(t, "X", got.X.Matrix(0), rowsOf(1, 2, 1, 1), rows/100*p.Epsilon()); got.Reports[0].Rank != 2 {
				t.Errorf("level %g: %+v", level, got.Reports[0])
			}
		}
	})
}
