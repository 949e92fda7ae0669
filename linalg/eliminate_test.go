package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// These systems are large enough for a CPU to solve by elimination. They hold small integers, so that A·X is exact.

var squareOrder = map[backend.Precision]int{backend.Float64: 390, backend.Float32: 205}

func TestSquareSystemsInAnyUnitsAndLayout(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		n := squareOrder[p]
		for _, c := range []struct{ targets, bits int }{{1, 0}, {3, 18}, {20, 0}} {
			a, want := smallIntegers(seeded(c.targets), n, n), smallIntegers(seeded(2), n, c.targets)
			b := batchOf(p, product(a, want))
			unit := func(j int) float64 { return math.Ldexp(1, j%(c.bits+1)) }
			a.Apply(func(_, j int, v float64) float64 { return v * unit(j) }, a)
			byColumns := linalg.FromStrided(mat.DenseCopyOf(a.T()).RawMatrix().Data, [3]int{1, n, n}, [3]int{0, 1, n})
			if p == backend.Float32 {
				byColumns = linalg.FromStrided(batchOf(p, a.T()).Float32s(), [3]int{1, n, n}, [3]int{0, 1, n})
			}
			for _, given := range []linalg.Batch{batchOf(p, a), byColumns} {
				got := must(s.Ridge(t.Context(), given, b, 0))
				report, x := got.Reports[0], got.X.Matrix(0)
				x.Apply(func(j, _ int, v float64) float64 { return v * unit(j) }, x)
				what := fmt.Sprint(c, report)
				near(t, what, x, want, max(p.Epsilon(), 1e-12))
				share := report.Condition / mat.Cond(a, 2)
				if report.Rank != n || share < 0.5 || share > 1.01 || s.Backend.SharesHostMemory() && report.Route != linalg.QR {
					t.Errorf("%s, which is %.2f of κ", what, share)
				}
			}
		}
	})
}

// By their number, the targets are refined with LU factors, meet Householder's reflectors, or meet Q.
func TestSquareSystemsWithManyTargets(t *testing.T) {
	const n = 330
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for _, targets := range []int{70, 120, 400, 1000} {
			rng := seeded(targets)
			a, want := smallIntegers(rng, n, n), smallIntegers(rng, n, targets)
			want.SetCol(3, make([]float64, n))
			b := product(a, want)
			got := must(s.Ridge(t.Context(), inAnyLayout(rng, p, a), inAnyLayout(rng, p, b), 0))
			what := fmt.Sprint(targets, got.Reports[0])
			near(t, what, got.X.Matrix(0), want, max(p.Epsilon(), 1e-12))
			near(t, what+", the fit", product(a, got.X.Matrix(0)), b, 16*p.Epsilon())
		}
	})
}

func TestManyTargetsOfASquareMemberFailAlone(t *testing.T) {
	const n = 330
	s := newSolver(t)
	for _, p := range []backend.Precision{backend.Float64, backend.Float32} {
		for _, targets := range []int{70, 120} {
			a, want := smallIntegers(seeded(1), n, n), smallIntegers(seeded(2), n, targets)
			deficient, b := mat.DenseCopyOf(a), product(a, want)
			deficient.SetCol(7, mat.Col(nil, 200, a))
			broken := mat.DenseCopyOf(b)
			broken.Set(n-1, targets-1, math.NaN())
			got, err := s.Ridge(t.Context(), batchOf(p, a, deficient, a), batchOf(p, b, b, broken), 0)
			if !errors.Is(err, linalg.ErrNotFinite) || got.Reports[1].Dropped != 1 || got.Reports[2].Err == nil {
				t.Fatalf("%v, %d targets: %+v", p, targets, got.Reports)
			}
			near(t, fmt.Sprint(p, targets), got.X.Matrix(0), want, max(p.Epsilon(), 1e-12))
		}
	}
}

func TestAnXThatOverflowsFloat32IsAnError(t *testing.T) {
	const n, targets = 260, 60
	a, b := scaled(0x1p-20, smallIntegers(seeded(1), n, n)), scaled(0x1p120, smallIntegers(seeded(2), n, targets))
	_, err := newSolver(t).Ridge(t.Context(), batchOf(backend.Float32, a), batchOf(backend.Float32, b), 0)
	if !errors.Is(err, linalg.ErrNotFinite) {
		t.Error(err)
	}
}

// The targets are fitted exactly, so their refinement converges although A is singular.
func TestASquareSystemWithADerivedColumnHasTheLeastNorm(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		n := squareOrder[p]
		a := smallIntegers(seeded(1), n, n)
		a.SetCol(n-1, product(a.Slice(0, n, 0, n-1), smallIntegers(seeded(2), n-1, 1)).RawMatrix().Data)
		want := product(a.Slice(0, 2, 0, n).T(), smallIntegers(seeded(3), 2, 1)) // which lies in the span of the rows
		got := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, product(a, want)), 0))
		near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), want, max(1e3*p.Epsilon(), 1e-10))
		if got.Reports[0].Dropped != 1 {
			t.Errorf("%+v", got.Reports[0])
		}
	})
}

// Wilkinson's matrix is well conditioned, but partial pivoting doubles its last column at each step.
func TestSquareSystemsWhosePivotsGrow(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		n := squareOrder[p]
		for _, doublings := range []int{10, 18, 30, 44, 70, n - 1} {
			a, last := mat.NewDense(n, n, nil), smallIntegers(seeded(1), n, 1)
			for i := range n {
				for j := range min(i, doublings) {
					a.Set(i, j, -1)
				}
				a.Set(i, i, 1)
				a.Set(i, n-1, 1+last.At(i, 0)/32)
			}
			b := batchOf(p, gaussian(seeded(2), n, 1))
			var want mat.Dense
			var qr mat.QR
			qr.Factorize(a)
			if err := qr.SolveTo(&want, false, b.Matrix(0)); err != nil {
				t.Fatal(err)
			}
			got := must(s.Ridge(t.Context(), batchOf(p, a), b, 0))
			near(t, fmt.Sprint(doublings, got.Reports[0]), got.X.Matrix(0), &want, max(2*p.Epsilon(), 1e-11))
		}
	})
}

func TestSquareSystemsWithExtremeTargets(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		n, bits := squareOrder[p], map[backend.Precision]int{backend.Float64: 900, backend.Float32: 110}[p]
		a, want := smallIntegers(seeded(1), n, n), smallIntegers(seeded(2), n, 2)
		want.SetCol(1, make([]float64, n))
		for _, factor := range []float64{1, math.Ldexp(1, bits), math.Ldexp(1, -bits)} {
			got := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, scaled(factor, product(a, want))), 0))
			near(t, fmt.Sprint(factor), scaled(1/factor, got.X.Matrix(0)), want, max(p.Epsilon(), 1e-11))
		}
	})
}

func TestSquareSystemsIgnoreTheirNeighboursAndTheThreads(t *testing.T) {
	one, many := openSolver(t, backend.Options{Threads: 1}), openSolver(t, backend.Options{Threads: 5})
	for p, n := range squareOrder {
		repeated, broken := smallIntegers(seeded(2), n, n), smallIntegers(seeded(3), n, n)
		repeated.SetCol(n-2, mat.Col(nil, 5, repeated))
		broken.Set(n-1, n-1, math.NaN())
		members, b := []mat.Matrix{smallIntegers(seeded(1), n, n), repeated, smallIntegers(seeded(4), n, n), broken}, batchOf(p, smallIntegers(seeded(5), n, 2))
		together, err := one.Ridge(t.Context(), batchOf(p, members...), b, 0)
		if !errors.Is(err, linalg.ErrNotFinite) || together.Reports[3].Err == nil {
			t.Fatalf("%v: %v", p, err)
		}
		for i, a := range members[:3] {
			alone := must(many.Ridge(t.Context(), batchOf(p, a), b, 0))
			sameResults(t, one, fmt.Sprint(p, ", member ", i), together.X.Matrix(i), alone.X.Matrix(0))
		}
	}
}

// Each shape meets elimination at another point: first, after a float32 Gram matrix, by its sample, or after a float64 one.
func TestDeficientLeastSquaresOfAnyRank(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed, c := range [][3]int{{330, 330, 280}, {330, 330, 20}, {640, 600, 500}, {340, 700, 40}, {700, 340, 300}, {200, 220, 170}} {
			m, n, rank := c[0], c[1], c[2]
			rng := seeded(seed)
			left, right := smallIntegers(rng, m, rank), smallIntegers(rng, rank, n)
			left.SetRow(m-1, mat.Row(nil, 0, left))
			a, want := product(left, right), mat.DenseCopyOf(right.Slice(0, 2, 0, n).T())
			b := product(a, want)
			b.Set(0, 0, b.At(0, 0)+4096) // which no X can fit
			b.Set(m-1, 0, b.At(m-1, 0)-4096)
			got := must(s.Ridge(t.Context(), inAnyLayout(rng, p, a), batchOf(p, b), 0))
			near(t, fmt.Sprint(c, got.Reports[0]), got.X.Matrix(0), want, max(4*p.Epsilon(), 1e-12))
			if report := got.Reports[0]; report.Rank != rank || report.Dropped != min(m, n)-rank {
				t.Errorf("%v: %+v", c, report)
			}
		}
	})
}

func TestANearlySquareDeficientFitWithAnIntercept(t *testing.T) {
	const m, n, rank = 180, 160, 130
	s, rng := newSolver(t), seeded(1)
	s.Intercept = true
	right := smallIntegers(rng, rank, n)
	a, slopes := product(smallIntegers(rng, m, rank), right), right.Slice(0, 1, 0, n).T()
	b := product(a, slopes)
	b.Apply(func(_, _ int, v float64) float64 { return v + 7 }, b)
	var want mat.Dense
	want.Stack(slopes, rowsOf(1, 7))
	got := must(s.Ridge(t.Context(), batchOf(backend.Float64, a), batchOf(backend.Float64, b), 0))
	near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), &want, 1e-11)
}

// The first keeps every direction at a κ that no Gram matrix serves. In the second, one weak direction follows a gap.
func TestNearlySquareFitsKeepWeakDirections(t *testing.T) {
	const long, short = 400, 330
	s := newSolver(t)
	afterGap := slices.Concat(geometric(short-21, 10), []float64{1e-10}, make([]float64, 20))
	for rank, sigma := range map[int][]float64{short: geometric(short, 1e10), short - 20: afterGap} {
		u, v := orthonormal(seeded(1), long, short), orthonormal(seeded(2), short, short)
		tall := product(u, mat.NewDiagDense(short, sigma), v.T())
		for a, rows := range map[mat.Matrix]mat.Matrix{tall: v, tall.T(): u} {
			_, n := a.Dims()
			want := product(mat.DenseCopyOf(rows).Slice(0, n, 0, rank), gaussian(seeded(3), rank, 2))
			got := must(s.Ridge(t.Context(), batchOf(backend.Float64, a), batchOf(backend.Float64, product(a, want)), 0))
			near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), want, 1e10*backend.Float64.Epsilon())
			if got.Reports[0].Rank != rank {
				t.Errorf("rank %d: %+v", rank, got.Reports[0])
			}
		}
	}
}

func TestASquareSystemHeedsACutoff(t *testing.T) {
	const n, rank = 330, 300
	s := newSolver(t)
	sigma := slices.Concat(geometric(rank-1, 10), []float64{1e-6}, make([]float64, n-rank))
	v := mat.DenseCopyOf(orthonormal(seeded(1), n, n))
	a, x := product(orthonormal(seeded(2), n, n), mat.NewDiagDense(n, sigma), v.T()), gaussian(seeded(3), n, 1)
	for cutoff, kept := range map[float64]int{1e-12: rank, 0.9e-6: rank, 1.1e-6: rank - 1, 1e-3: rank - 1} {
		s.Cutoff = cutoff
		got := must(s.Ridge(t.Context(), batchOf(backend.Float64, a), batchOf(backend.Float64, product(a, x)), 0))
		span := v.Slice(0, n, 0, kept)
		near(t, fmt.Sprint(cutoff, got.Reports[0]), got.X.Matrix(0), product(span, span.T(), x), 1e-9)
	}
}

// No Gram matrix is formed for these, so their checks and their frame must do without.
func TestLongFitsWhoseSampleShowsASteepFall(t *testing.T) {
	const long, short, condition = 840, 200, 1e11
	s := newSolver(t)
	tall := product(orthonormal(seeded(1), long, short), mat.NewDiagDense(short, geometric(short, condition)), orthonormal(seeded(2), short, short))
	for _, c := range []struct {
		a         mat.Matrix
		intercept bool
	}{{tall, false}, {tall, true}, {tall.T(), false}} {
		m, n := c.a.Dims()
		slopes := product(c.a.T(), gaussian(seeded(3), m, 2))
		a, b := batchOf(backend.Float64, c.a), product(c.a, slopes)
		s.Intercept = c.intercept
		got := must(s.Ridge(t.Context(), a, batchOf(backend.Float64, scaled(0x1p600, b)), 0))
		near(t, fmt.Sprint(got.Reports[0]), scaled(0x1p-600, got.X.Matrix(0).Slice(0, n, 0, 2)), slopes, condition*backend.Float64.Epsilon())
		if got.Reports[0].Rank != short {
			t.Errorf("%+v", got.Reports[0])
		}
		broken := mat.DenseCopyOf(c.a)
		broken.Set(m-1, n-1, math.NaN())
		if _, err := s.Ridge(t.Context(), batchOf(backend.Float64, broken), batchOf(backend.Float64, b), 0); !errors.Is(err, linalg.ErrNotFinite) {
			t.Errorf("with NaN: %v", err)
		}
	}
}

func TestASquareFloat32SystemWhoseLastPivotLooksLikeAGap(t *testing.T) {
	const n = 200
	s := newSolver(t)
	for seed := range 4 {
		entries := mat.DenseCopyOf(orthonormal(seeded(seed), n, n))
		changeColumn(entries, n-1, func(i int, v float64) float64 { return entries.At(i, 0) + 1e-5*v })
		a := batchOf(backend.Float32, entries)
		b := batchOf(backend.Float32, gaussian(seeded(2), n, 1))
		var want mat.Dense
		if err := want.Solve(a.Matrix(0), b.Matrix(0)); err != nil {
			t.Fatal(err)
		}
		got := must(s.Ridge(t.Context(), a, b, 0))
		near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), &want, 2*backend.Float32.Epsilon())
	}
}
