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

// These tables mix dummy variables with measurements in very different units, as people's own data do.

const tableRows, tableCols, tableLevels = 1850, 36, 5

// mixedTable starts with two sets of dummies, of which one level never occurs, and ends with a measurement
// in other units and a sum of two. Its rank is 4 below its columns, and float32 would round only that sum.
func mixedTable(seed int) *mat.Dense {
	const measured = 2 * tableLevels
	rng, a := seeded(seed), mat.NewDense(tableRows, tableCols, nil)
	for i := range tableRows {
		a.Set(i, rng.IntN(tableLevels), 1)
		a.Set(i, tableLevels+rng.IntN(tableLevels-1), 1)
		for j := measured; j < tableCols-2; j++ {
			a.Set(i, j, math.Ldexp(float64(float32(3+rng.NormFloat64())), j-measured-8))
		}
		a.Set(i, tableCols-2, 1024*a.At(i, measured+3))
		a.Set(i, tableCols-1, a.At(i, tableCols-3)+a.At(i, tableCols-5))
	}
	return a
}

func TestMixedTablesNeedOnlyCholesky(t *testing.T) {
	rng := seeded(2)
	weights := make([]float64, tableRows)
	for i := range weights {
		weights[i] = float64(rng.IntN(4))
	}
	a, b := mixedTable(1), batchOf(backend.Float32, gaussian(rng, tableRows, 2)).Matrix(0)
	for _, c := range []struct {
		regression
		lambda float64
	}{{regression{}, 0}, {regression{intercept: true, weights: weights}, 0}, {regression{}, 1e-5}} {
		c.a, c.b = a, b
		want, s := c.exactSolution(c.lambda), newSolver(t)
		s.Intercept = c.intercept
		if c.weights != nil {
			s.Weights = new(linalg.FromSlice(c.weights, 1, tableRows, 1))
		}
		for p, tolerance := range map[backend.Precision]float64{backend.Float64: 1e-13, backend.Float32: 1e-6} {
			if p == backend.Float32 && c.lambda > 0 { // under which the rounding of the sum counts
				continue
			}
			got := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, b), c.lambda))
			report := got.Reports[0]
			what := fmt.Sprint(p, ", λ = ", c.lambda, ", intercept ", c.intercept, ": ", report)
			near(t, what, got.X.Matrix(0), want, tolerance)
			if report.Route != linalg.Cholesky || report.Dropped < 4 {
				t.Error(what)
			}
		}
	}
}

func TestSmallFloat32TablesNeedNoSVD(t *testing.T) {
	const rows, first = 120, 2*tableLevels + 12 // the units of the columns from there on differ less
	var a mat.Dense
	whole := mixedTable(1)
	a.Augment(whole.Slice(0, rows, 0, 2*tableLevels), whole.Slice(0, rows, first, tableCols))
	s, b := newSolver(t), batchOf(backend.Float32, gaussian(seeded(2), rows, 2))
	got := must(s.Ridge(t.Context(), batchOf(backend.Float32, &a), b, 0))
	near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), regression{a: &a, b: b.Matrix(0)}.exactSolution(0), 1e-6)
	if got.Reports[0].Route == linalg.SVD {
		t.Errorf("%+v", got.Reports[0])
	}
}

// Such a penalty is below the rounding of the longest columns, but not below that of the shortest.
func TestAFloat32TableUnderASmallPenaltyIsSolvedAsStored(t *testing.T) {
	const lambda = 1e-5
	a, b := batchOf(backend.Float32, mixedTable(1)), batchOf(backend.Float32, gaussian(seeded(2), tableRows, 1))
	got := must(newSolver(t).Ridge(t.Context(), a, b, lambda))
	want := regression{a: a.Matrix(0), b: b.Matrix(0)}.exactSolution(lambda)
	near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), want, 1e-6)
}

// The targets are noise, so the bound on the error is far too high.
func TestFloat32TablesWithNoisyTargetsAreJudgedByTheirError(t *testing.T) {
	s, b := newSolver(t), batchOf(backend.Float32, gaussian(seeded(2), tableRows, 2))
	table := mixedTable(1)
	for j := 2 * tableLevels; j < tableCols; j++ {
		changeColumn(table, j, func(_ int, v float64) float64 { return math.Ldexp(v, -11) })
	}
	const lambda = 1e-4
	a := batchOf(backend.Float32, table)
	got := must(s.Ridge(t.Context(), a, b, lambda))
	want := regression{a: a.Matrix(0), b: b.Matrix(0)}.exactSolution(lambda)
	near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), want, 4*backend.Float32.Epsilon())
	if got.Reports[0].Route != linalg.Cholesky {
		t.Errorf("%+v", got.Reports[0])
	}
}

// wideTable has five measurements in units from 1 to the largest, and then ten sets of dummy variables. float32 holds it.
func wideTable(rows, levels int, largestUnit float64) *mat.Dense {
	const measured, sets = 5, 10
	rng, a := seeded(1), mat.NewDense(rows, measured+sets*levels, nil)
	for i := range rows {
		for j := range measured {
			a.Set(i, j, float64(float32((3+rng.NormFloat64())*math.Pow(largestUnit, float64(j)/(measured-1)))))
		}
		for set := range sets {
			a.Set(i, measured+set*levels+rng.IntN(levels), 1)
		}
	}
	return a
}

func TestWideTablesWithAFewLongColumns(t *testing.T) {
	const rows, levels = 96, 12
	s, b := newSolver(t), batchOf(backend.Float32, gaussian(seeded(2), rows, 1)).Matrix(0)
	for largestUnit, lambda := range map[float64]float64{5e5: 0, 1e9: 1e-3} {
		a := wideTable(rows, levels, largestUnit)
		want := regression{a: a, b: b}.exactSolution(lambda)
		for p, tolerance := range map[backend.Precision]float64{backend.Float64: 1e-10, backend.Float32: 2e-7} {
			got := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, b), lambda))
			what := fmt.Sprint(p, ", units to ", largestUnit, ", λ = ", lambda, ": ", got.Reports[0])
			near(t, what, got.X.Matrix(0), want, tolerance)
			if got.Reports[0].Route == linalg.SVD {
				t.Error(what)
			}
		}
	}
}

// Only λ keeps this table's Gram matrix from being singular, so the bound on the error is far too high.
func TestAWideTableWithRepeatedSamplesNeedsOnlyCholesky(t *testing.T) {
	const rows, levels, lambda = 70, 8, 0.1
	a, b := wideTable(rows, levels, 1e4), batchOf(backend.Float32, gaussian(seeded(2), rows, 2)).Matrix(0)
	a.SetRow(0, a.RawRowView(1))
	want := regression{a: a, b: b}.exactSolution(lambda)
	for p, tolerance := range map[backend.Precision]float64{backend.Float64: 1e-12, backend.Float32: 2e-7} {
		s, other := newSolver(t), gaussian(seeded(3), rows, a.RawMatrix().Cols)
		other.SetRow(0, other.RawRowView(1))
		got := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, b), lambda))
		near(t, fmt.Sprint(p, got.Reports[0]), got.X.Matrix(0), want, tolerance)
		if got.Reports[0].Route != linalg.Cholesky {
			t.Errorf("%v: %+v", p, got.Reports[0])
		}
		together := must(s.Ridge(t.Context(), batchOf(p, scaled(1e4, other), a), batchOf(p, b), lambda))
		sameResults(t, s, fmt.Sprint(p), together.X.Matrix(1), got.X.Matrix(0))
	}
}

func TestLeaveOneOutOfAWideTableWithRepeatedSamples(t *testing.T) {
	const rows, levels = 9, 2
	a, b := wideTable(rows, levels, 1e5), gaussian(seeded(2), rows, 1)
	a.SetRow(0, a.RawRowView(1))
	lambdas := []float64{0, 1e-9, 1}
	path := must(newSolver(t).RidgePath(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), lambdas, linalg.KeepBest))
	for l, lambda := range lambdas {
		want := regression{a: a, b: b}.exactLeaveOneOut(lambda)
		near(t, fmt.Sprint("λ = ", lambda), path.LeaveOneOut.Matrix(0).Slice(l, l+1, 0, 1), want, 1e-11)
	}
}

// Only the rounding of the long columns sets the last row apart from a sum of two others.
func TestAWideFloat32TableWithADerivedRow(t *testing.T) {
	const rows, levels = 40, 10
	a := wideTable(rows, levels, 1e7)
	a.SetRow(rows-1, floats.AddTo(mat.Row(nil, 0, a), a.RawRowView(0), a.RawRowView(1)))
	b := batchOf(backend.Float32, gaussian(seeded(2), rows, 1))
	got := must(newSolver(t).Ridge(t.Context(), batchOf(backend.Float32, a), b, 0))
	near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), regression{a: a, b: b.Matrix(0)}.exactSolution(0), 1e-5)
}

func TestAColumnThatNearlyRepeatsOthersIsKept(t *testing.T) {
	s, b := newSolver(t), gaussian(seeded(2), tableRows, 1)
	for name, c := range map[string]struct {
		p      backend.Precision
		change func(a *mat.Dense)
	}{
		"in its tenth digit": {backend.Float64, func(a *mat.Dense) {
			a.Set(7, tableCols-1, a.At(7, tableCols-1)*(1+1e-9))
		}},
		"in a code for a missing value": {backend.Float32, func(a *mat.Dense) {
			a.SetCol(11, mat.Col(nil, 0, gaussian(seeded(3), tableRows, 1)))
			a.SetCol(12, mat.Col(nil, 0, gaussian(seeded(4), tableRows, 1)))
			a.Set(7, 11, 1e10)
			a.Set(7, 12, 1e10)
		}},
	} {
		a, dropped := mixedTable(1), 4
		c.change(a)
		if c.p == backend.Float64 {
			dropped--
		}
		for _, rows := range []int{tableRows, 120} {
			fit := must(s.Ridge(t.Context(), batchOf(c.p, a.Slice(0, rows, 0, tableCols)), batchOf(c.p, b.Slice(0, rows, 0, 1)), 0))
			if fit.Reports[0].Dropped != dropped {
				t.Errorf("%s, %d rows: %+v", name, rows, fit.Reports[0])
			}
		}
	}
}

func TestMixedTablesIgnoreTheirNeighbours(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		b := batchOf(p, gaussian(seeded(2), tableRows, 2))
		members := []mat.Matrix{mixedTable(1), gaussian(seeded(3), tableRows, tableCols), mixedTable(4)}
		for _, lambda := range []float64{0, 1e-5} {
			together := must(s.Ridge(t.Context(), batchOf(p, members...), b, lambda))
			for i, a := range members {
				alone := must(s.Ridge(t.Context(), batchOf(p, a), b, lambda))
				sameResults(t, s, fmt.Sprint("member ", i, ", λ = ", lambda), together.X.Matrix(i), alone.X.Matrix(0))
			}
		}
	})
}

// Each column beyond the rank is a power of two times an earlier one, in units up to 1e7 apart. Such a pair
// acts as one column of their joint length, and the least X shares its coefficient in proportion to theirs.
func TestLargeTablesThatRepeatColumnsInOtherUnits(t *testing.T) {
	for _, shape := range [][3]int{{150, 190, 120}, {240, 170, 135}} {
		rows, cols, rank := shape[0], shape[1], shape[2]
		rng, a := seeded(rows), mat.NewDense(rows, cols, nil)
		base, units, squares := gaussian(rng, rows, rank), make([]float64, cols), make([]float64, rank)
		for j := range units {
			units[j] = math.Ldexp(1, rng.IntN(24))
			squares[j%rank] += units[j] * units[j]
		}
		a.Apply(func(i, j int, _ float64) float64 { return base.At(i, j%rank) * units[j] }, a)
		coefficients, want := gaussian(rng, rank, 2), mat.NewDense(cols, 2, nil)
		want.Apply(func(j, k int, _ float64) float64 { return coefficients.At(j%rank, k) * units[j] }, want)
		inUnits := func(j, _ int, x float64) float64 { return x * squares[j%rank] }

		b := batchOf(backend.Float64, product(base, coefficients))
		got := must(newSolver(t).Ridge(t.Context(), batchOf(backend.Float64, a), b, 0))
		var x mat.Dense
		x.Apply(inUnits, got.X.Matrix(0))
		near(t, fmt.Sprint(got.Reports[0]), &x, want, 1e-12)
		if got.Reports[0].Rank != rank {
			t.Errorf("%v: %+v", shape, got.Reports[0])
		}
	}
}

// The rounding of two long columns leaves their difference a pivot that is faint, but far above its own rounding.
func TestATableWithADifferenceOfLongColumnsNeedsOnlyCholesky(t *testing.T) {
	const rows, cols = 700, 120
	rng := seeded(1)
	a, b := gaussian(rng, rows, cols), batchOf(backend.Float32, gaussian(rng, rows, 1))
	for i := range rows {
		start, duration := float64(rng.IntN(1<<30))/(1<<20), float64(rng.IntN(1<<22))/(1<<20)
		a.Set(i, cols-3, start)
		a.Set(i, cols-2, start+duration)
		a.Set(i, cols-1, duration)
	}
	got := must(newSolver(t).Ridge(t.Context(), batchOf(backend.Float32, a), b, 0))
	want := must(newSolver(t).Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b.Matrix(0)), 0))
	near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), want.X.Matrix(0), 1e-5)
	if got.Reports[0].Route != linalg.Cholesky || got.Reports[0].Dropped != 1 || want.Reports[0].Dropped != 1 {
		t.Errorf("%+v, and in float64 %+v", got.Reports[0], want.Reports[0])
	}
}

// Centring leaves a residue of a constant, whose pivot is as large beside it as any other column's.
func TestATableWithAConstantColumnAndAnInterceptNeedsOnlyCholesky(t *testing.T) {
	const rows, cols = 700, 130
	rng := seeded(1)
	a, b := batchOf(backend.Float32, gaussian(rng, rows, cols)).Matrix(0), batchOf(backend.Float32, gaussian(rng, rows, 1)).Matrix(0)
	changeColumn(a, 0, func(_ int, v float64) float64 { return math.Ldexp(v, 20) })
	changeColumn(a, cols-1, func(int, float64) float64 { return 3 })
	s := newSolver(t)
	s.Intercept = true
	without := must(s.Ridge(t.Context(), linalg.FromMatrix(a.Slice(0, rows, 0, cols-1)), linalg.FromMatrix(b), 0)).X.Matrix(0)
	want := mat.NewDense(cols+1, 1, slices.Insert(mat.Col(nil, 0, without), cols-1, 0))
	for p, tolerance := range map[backend.Precision]float64{backend.Float64: 1e-13, backend.Float32: 2e-7} {
		got := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, b), 0))
		near(t, fmt.Sprint(p, got.Reports[0]), got.X.Matrix(0), want, tolerance)
		if got.Reports[0].Route != linalg.Cholesky || got.Reports[0].Dropped != 1 {
			t.Errorf("%v: %+v", p, got.Reports[0])
		}
	}
}

// The offset of the longest column would be rounding enough to hide the shortest, if it lay in that one.
func TestSmallFloat32TablesInWideUnitsWithAnIntercept(t *testing.T) {
	const rows, cols = 40, 9
	rng, s := seeded(1), newSolver(t)
	s.Intercept = true
	a, b := gaussian(rng, rows, cols), batchOf(backend.Float32, gaussian(rng, rows, 1)).Matrix(0)
	a.Apply(func(_, j int, v float64) float64 { return math.Ldexp(float64(float32(3+v)), 4*j) }, a)
	for _, lambda := range []float64{0, 1} {
		got := must(s.Ridge(t.Context(), batchOf(backend.Float32, a), batchOf(backend.Float32, b), lambda))
		want := regression{a: a, b: b, intercept: true}.exactSolution(lambda)
		near(t, fmt.Sprint(got.Reports[0]), got.X.Matrix(0), want, 2e-7)
		if got.Reports[0].Route != linalg.Cholesky {
			t.Errorf("λ = %g: %+v", lambda, got.Reports[0])
		}
	}

	changeColumn(a, 4, func(i int, _ float64) float64 { return 1 + float64(i%2)*0x1p-23 }) // a constant, but for its rounding
	if got := must(s.Ridge(t.Context(), batchOf(backend.Float32, a), batchOf(backend.Float32, b), 0)); got.Reports[0].Dropped != 1 {
		t.Errorf("%+v", got.Reports[0])
	}
}
