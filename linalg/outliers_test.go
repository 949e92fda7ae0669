package linalg_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// withHugeRows multiplies three rows of A by 2²⁴, which puts the others below their rounding in float32.
func withHugeRows(a *mat.Dense) *mat.Dense {
	for _, i := range []int{1, 7, 30} {
		floats.Scale(0x1p24, a.RawRowView(i))
	}
	return batchOf(backend.Float32, a).Matrix(0)
}

func TestFloat32DataWithHugeRowsNeedNoSVD(t *testing.T) {
	for _, shape := range [][2]int{{400, 50}, {90, 60}, {45, 150}} {
		rows, cols := shape[0], shape[1]
		rng := seeded(rows)
		a, b := withHugeRows(gaussian(rng, rows, cols)), batchOf(backend.Float32, gaussian(rng, rows, 2))
		weights := make([]float64, rows)
		for i := range weights {
			weights[i] = float64((i + 1) % 5)
		}
		for _, c := range []struct {
			regression
			lambda float64
		}{{regression{}, 0}, {regression{}, 1e-3}, {regression{intercept: true, weights: weights}, 0}} {
			c.a, c.b = a, b.Matrix(0)
			s := newSolver(t)
			s.Intercept = c.intercept
			if c.weights != nil {
				s.Weights = new(linalg.FromSlice(c.weights, 1, rows, 1))
			}
			got := must(s.Ridge(t.Context(), batchOf(backend.Float32, a), b, c.lambda))
			what := fmt.Sprint(shape, ", λ = ", c.lambda, ", intercept ", c.intercept, ": ", got.Reports[0])
			near(t, what, got.X.Matrix(0), c.exactSolution(c.lambda), 4*backend.Float32.Epsilon())
			if got.Reports[0].Dropped != 0 || got.Reports[0].Route == linalg.SVD && c.weights == nil {
				t.Error(what)
			}
		}
	}
}

// In float64 arithmetic, the rounding of the sum would pass for a direction of its own.
func TestHugeRowsDoNotMakeARoundedSumIndependent(t *testing.T) {
	const rows, cols = 400, 50
	rng := seeded(1)
	exact, b := gaussian(rng, rows, cols), batchOf(backend.Float32, gaussian(rng, rows, 1))
	changeColumn(exact, cols-1, func(i int, _ float64) float64 { return exact.At(i, 0) + exact.At(i, 1) })
	got := must(newSolver(t).Ridge(t.Context(), batchOf(backend.Float32, withHugeRows(exact)), b, 0))
	if size := norm(got.X.Matrix(0)); got.Reports[0].Dropped != 1 || size > 1 {
		t.Errorf("|X| = %g: %+v", size, got.Reports[0])
	}
}

// Samples less their own means have no part along the ones but rounding. Faint ones that do must not make that a direction.
func TestFaintSamplesDoNotMakeRoundingADirection(t *testing.T) {
	for _, c := range []struct{ rows, cols, rank, faint int }{
		{60, 7, 7, 1}, {500, 49, 49, 1}, {1500, 200, 200, 3}, {30, 100, 10, 1}, {600, 20, 20, 400}, {400, 60, 8, 1},
	} {
		rng := seeded(c.rows)
		a := product(gaussian(rng, c.rows, c.rank), gaussian(rng, c.rank, c.cols))
		for i := range c.rows {
			floats.AddConst(-floats.Sum(a.RawRowView(i))/float64(c.cols), a.RawRowView(i))
		}
		b := batchOf(backend.Float32, gaussian(rng, c.rows, 2))
		for _, intercept := range []bool{false, true} {
			for _, byWeight := range []bool{false, true} {
				s, weights := newSolver(t), slices.Repeat([]float64{1}, c.rows)
				s.Intercept = intercept
				entry := 2e-9
				if byWeight {
					s.Weights, entry = new(linalg.FromSlice(weights, 1, c.rows, 1)), 1
				}
				for i := range c.faint {
					a.SetRow(i, slices.Repeat([]float64{entry}, c.cols))
					weights[i] = 1e-18
				}
				got := must(s.Ridge(t.Context(), batchOf(backend.Float32, a), b, 0))
				s.Cutoff = 1e-5
				want := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b.Matrix(0)), 0))
				near(t, fmt.Sprint(c, intercept, byWeight, got.Reports[0]), got.X.Matrix(0), want.X.Matrix(0), 1e-4)
			}
		}
	}
}

// The difference of the first two columns is far weaker than the rounding of the last, beside their lengths.
func TestAMissingValueCodeHidesNoDirectionBelowARoundedSum(t *testing.T) {
	for _, shape := range [][2]int{{500, 7}, {300, 40}, {12, 8}} {
		for _, code := range []float64{1e9, 1e10, 1e11} {
			rows, last := shape[0], shape[1]-1
			rng := seeded(rows)
			a, b := gaussian(rng, rows, last+1), batchOf(backend.Float32, gaussian(rng, rows, 2))
			changeColumn(a, last, func(i int, _ float64) float64 { return a.At(i, 4) + a.At(i, 5) + 1 })
			a.Set(7, 0, code)
			a.Set(7, 1, code)
			s := newSolver(t)
			for _, s.Intercept = range []bool{true, false} {
				got := must(s.Ridge(t.Context(), batchOf(backend.Float32, a), b, 0))
				want := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b.Matrix(0)), 0))
				near(t, fmt.Sprint(shape, code, s.Intercept, got.Reports[0]), got.X.Matrix(0), want.X.Matrix(0), 1e-4)
				changeColumn(a, last, func(_ int, v float64) float64 { return v - 1 })
			}
		}
	}
}

// Samples with such a code may outnumber the columns. They are all rounded alike, which adds no noise.
func TestManyMissingValueCodesHideNoDirection(t *testing.T) {
	const rows, cols = 300, 6
	for _, coded := range []int{2, cols} {
		for _, code := range []float64{-1e7, -1e8, 1e9, 1e10} {
			rng := seeded(1)
			a, b := gaussian(rng, rows, cols), batchOf(backend.Float32, gaussian(rng, rows, 1))
			for i := 0; i < rows; i += 5 {
				copy(a.RawRowView(i), slices.Repeat([]float64{code}, coded))
			}
			narrow := batchOf(backend.Float32, a)
			got := must(newSolver(t).Ridge(t.Context(), narrow, b, 0))
			want := regression{a: narrow.Matrix(0), b: b.Matrix(0)}.exactSolution(0)
			near(t, fmt.Sprint(coded, code, got.Reports[0]), got.X.Matrix(0), want, 1e-5)
		}
	}
}

func TestFloat32RegressionsWithLongColumns(t *testing.T) {
	s := newSolver(t)
	for _, shape := range [][2]int{{3000, 70}, {70, 3000}} {
		rng := seeded(1)
		a, b := batchOf(backend.Float32, gaussian(rng, shape[0], shape[1])).Matrix(0), gaussian(rng, shape[0], 2)
		for _, lambda := range []float64{0, 1} {
			want := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), lambda)).X.Matrix(0)
			for _, bits := range [][2]int{{16, 0}, {27, -21}, {27, 17}, {30, -21}, {45, 17}} {
				unit, targetUnit := math.Ldexp(1, bits[0]), math.Ldexp(1, bits[1])
				longA, otherB := batchOf(backend.Float32, scaled(unit, a)), batchOf(backend.Float32, scaled(targetUnit, b))
				got := must(s.Ridge(t.Context(), longA, otherB, lambda*unit*unit))
				near(t, fmt.Sprint(shape, bits, lambda), scaled(unit/targetUnit, got.X.Matrix(0)), want, 2e-6)
			}
		}
	}
}

func TestAWideFloat32TableWithRepeatedSamplesNeedsNoSVD(t *testing.T) {
	const rows, levels = 150, 70
	a, b := wideTable(rows, levels, 1e7), batchOf(backend.Float32, gaussian(seeded(2), rows, 1))
	a.SetRow(0, a.RawRowView(1))
	s := newSolver(t)
	want := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b.Matrix(0)), 0))
	got := must(s.Ridge(t.Context(), batchOf(backend.Float32, a), b, 0))
	near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), want.X.Matrix(0), 2e-7)
	if got.Reports[0].Dropped != 1 || got.Reports[0].Route != want.Reports[0].Route {
		t.Errorf("%+v, and in float64 %+v", got.Reports[0], want.Reports[0])
	}
}

// A neighbour that must be scaled into range does not bring that on a member which is within its headroom.
func TestAFloat32MemberWithALongColumnIgnoresAHugeNeighbour(t *testing.T) {
	const rows, cols = 600, 70
	rng, s := seeded(1), newSolver(t)
	a, neighbour, b := gaussian(rng, rows, cols), gaussian(rng, rows, cols), batchOf(backend.Float32, gaussian(rng, rows, 1))
	changeColumn(a, 0, func(_ int, v float64) float64 { return math.Ldexp(v, 26) })
	changeColumn(a, 1, func(_ int, v float64) float64 { return math.Ldexp(v, -24) })
	neighbour.Set(rows-1, cols-1, 1e15)
	alone := must(s.Ridge(t.Context(), batchOf(backend.Float32, a), b, 0))
	together := must(s.Ridge(t.Context(), batchOf(backend.Float32, slices.Repeat([]mat.Matrix{neighbour, a}, 12)...), b, 0))
	for i := 1; i < 24; i += 2 {
		sameResults(t, s, fmt.Sprint("member ", i), together.X.Matrix(i), alone.X.Matrix(0))
	}
}
