package kernels

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
)

// tinyTuning takes matrices of a few dozen columns through every blocked and parallel path.
var tinyTuning = spectralTuning{
	qrLeafBytes: ladder{{0, 16}}, reflectorBlock: ladder{{0, 3}, {20, 7}},
	qrPanel: ladder{{0, 3}, {12, 5}}, qrStrip: 4, slabBytes: 1, slabAspect: 4, halvedCols: 12, halvedBytes: 8000,
	panelSteps: ladder{{0, 3}}, fusedBytes: 1, parallelPassBytes: 512, passPieceBytes: 1024,
	twoStageEigenvalues: 500, twoStageEigenvectors: 2500, symmetricBand: ladder{{0, 3}, {30, 7}}, symmetricRows: 12,
	twoStageValues: 8, twoStageVectors: 18, bandValues: ladder{{0, 3}, {30, 7}}, bandVectors: ladder{{0, 4}, {40, 9}},
	chaseSweeps: 2, chaseSteps: 3, parallelChase: 2, diamondSweeps: 5, diamondGroups: 2, diamondCols: 8,
	fewPairs: ladder{{0, 3}}, parallelDivision: 20, secularTask: 64, mergePanel: 11,
}

func withTuning(t testing.TB, changed spectralTuning) {
	former := tuning
	t.Cleanup(func() { tuning = former })
	tuning = changed
}

type entries = func(i, j int) float64

// awkward lists matrices on which iterations and deflation are known to stall, underflow or lose digits.
func awkward(random *rand.Rand, n int, precision float64) map[string]entries {
	banded := func(diagonal, off func(i int) float64) entries {
		return func(i, j int) float64 { return identity(i, j)*diagonal(i) + identity(i+1, j)*off(i) }
	}
	constant := func(v float64) func(int) float64 { return func(int) float64 { return v } }
	decades := 60
	if precision > epsilon {
		decades = 12
	}
	wild := func(int) float64 {
		return random.NormFloat64() * math.Pow(10, -float64(random.IntN(4)*random.IntN(decades)))
	}
	falling := func(i int) float64 { return math.Pow(1e-30, float64(i)/float64(n)) }
	rising := func(i int) float64 { return falling(n - i) }
	glued := func(glue float64) entries {
		return banded(func(i int) float64 { return math.Abs(float64(i%21 - 10)) }, func(i int) float64 {
			if i%21 == 20 {
				return glue
			}
			return 1
		})
	}
	gauss := func(_, _ int) float64 { return random.NormFloat64() }
	noise := precision * math.Pow(30, random.Float64())
	ulps := func(int) float64 { return 1 + precision*float64(random.IntN(4)) }
	few := func(int) float64 { return float64(random.IntN(5) - 2) }
	huge := math.Pow(10, float64(decades)*3)
	return map[string]entries{
		"Gaussian":          gauss,
		"huge":              func(i, j int) float64 { return gauss(i, j) * huge },
		"tiny":              func(i, j int) float64 { return gauss(i, j) / huge },
		"graded columns":    func(i, j int) float64 { return gauss(i, j) * falling(j) },
		"graded rows":       func(i, j int) float64 { return gauss(i, j) * rising(min(i, n)) },
		"zero":              func(_, _ int) float64 { return 0 },
		"ones":              func(_, _ int) float64 { return 1 },
		"identity":          identity,
		"rank three":        func(i, j int) float64 { return math.Sin(float64(i+j)) + float64(i%2*(j%2)) },
		"Hilbert":           func(i, j int) float64 { return 1 / float64(i+j+1) },
		"sparse signs":      func(i, _ int) float64 { return few(i) * float64(random.IntN(n)/max(n-2, 1)) },
		"identity in noise": func(i, j int) float64 { return identity(i, j) + noise*gauss(i, j) },
		"repeated":          banded(few, constant(0)),
		"small integers":    banded(few, few),
		"close pairs":       banded(ulps, constant(noise)),
		"clusters":          banded(few, constant(math.Sqrt(noise))),
		"Wilkinson":         banded(func(i int) float64 { return math.Abs(float64(i - n/2)) }, constant(1)),
		"glued Wilkinson":   glued(math.Sqrt(precision)),
		"barely glued":      glued(100 * precision),
		"Toeplitz":          banded(constant(2), constant(-1)),
		"shift":             banded(constant(0), constant(1)),
		"nearly a shift":    banded(constant(1e-9), constant(1)),
		"rising":            banded(rising, rising),
		"falling":           banded(falling, falling),
		"wild":              banded(wild, wild),
	}
}

func TestEigenAndSVD(t *testing.T) {
	withEachSet(t, func(t *testing.T) {
		checkAwkward[float64](t, 1, 2, 3, 5, 16, 17, 33, 50)
		checkAwkward[float32](t, 1, 2, 9, 16, 17, 34, 47)
	})
	checkAwkward[float64](t, 97, 190)
	checkAwkward[float32](t, 130)
}

func TestEigenAndSVDAcrossEveryThreshold(t *testing.T) {
	withTuning(t, tinyTuning)
	checkAwkward[float64](t, 7, 8, 9, 17, 18, 19, 20, 21, 29, 30, 39, 40, 45, 46, 85)
	checkAwkward[float32](t, 8, 18, 31, 41, 70)
}

// The real block sizes, in two stages.
func TestSVDThroughAWideBand(t *testing.T) {
	changed := tuning
	changed.twoStageValues, changed.twoStageVectors = 300, 300
	withTuning(t, changed)
	checkSVD(t, "Gaussian", gaussian[float64](seeded(), 340, 323).oriented(true), false)
	checkSVD(t, "Gaussian", gaussian[float32](seeded(), 320, 320).oriented(true), true)
}

func TestEigenThroughAWideBand(t *testing.T) {
	changed := tuning
	changed.twoStageEigenvalues, changed.twoStageEigenvectors = 0, 0
	changed.parallelChase = 4
	withTuning(t, changed)
	checkEigen(t, "Gaussian", symmetricGaussian[float64](323), false)
	checkEigen(t, "Gaussian", symmetricGaussian[float32](289), true)
}

func symmetricGaussian[T Float](n int) Matrix[T] {
	a := gaussian[T](seeded(), n, n)
	return guarded[T](n, n, true, func(i, j int) float64 { return a.get(min(i, j), max(i, j)) })
}

func checkAwkward[T Float](t *testing.T, sizes ...int) {
	t.Helper()
	random := seeded()
	for trial, n := range sizes {
		kinds := awkward(random, n, eps[T]())
		for _, name := range slices.Sorted(maps.Keys(kinds)) {
			a := guarded[T](n+trial%3*2, n, true, kinds[name])
			what := fmt.Sprintf("%s, %d×%d in %T", name, a.Rows, n, T(0))
			checkSVD(t, what, a, trial%2 == 0)
			symmetric := guarded[T](n, n, true, func(i, j int) float64 { return a.get(min(i, j), max(i, j)) })
			checkEigen(t, what, symmetric, trial%2 == 0)
		}
	}
}

// expectFactors checks that A = U·diag(values)·Vᵀ with descending values and orthonormal vectors.
func expectFactors[T Float](t *testing.T, what string, a, u Matrix[T], values []T, v Matrix[T]) {
	t.Helper()
	if !slices.IsSortedFunc(values, func(x, y T) int { return cmp.Compare(y, x) }) {
		t.Fatalf("%s: the values %v do not descend", what, values)
	}
	expectOrthonormal(t, what, u)
	expectOrthonormal(t, what, v)
	scaled := guarded[float64](u.Rows, u.Cols, false, func(i, j int) float64 { return u.get(i, j) * float64(values[j]) })
	product := naiveProduct(scaled, guarded[float64](v.Cols, v.Rows, false, v.T().get))
	expectNear(t, what, product, a.get, 10*eps[T]()*math.Sqrt(float64(a.Rows))*largestMagnitude(values))
}

// dirty lends memory that is full of NaN.
func dirty[T Float](n int) []T { return slices.Repeat([]T{T(math.NaN())}, n) }

func checkSVD[T Float](t *testing.T, what string, a Matrix[T], columnMajor bool) {
	t.Helper()
	what = "SVD of " + what
	n := a.Cols
	Normalize(a)
	values := guarded[T](1, n, false, identity)
	u, v := a.oriented(columnMajor), a.Block(0, 0, n, n).oriented(!columnMajor)
	withEachTeam(t, func(team *Team) Matrix[T] {
		if !SVD(team, a.clone(), u, values.Data, v, dirty) {
			t.Fatal(what, "did not converge")
		}
		return u.clone()
	})
	expectFactors(t, what, a, u, values.Data, v)
	alone := withEachTeam(t, func(team *Team) Matrix[T] {
		alone := values.clone()
		if !SVD(team, a.clone(), Matrix[T]{}, alone.Data, Matrix[T]{}, dirty) {
			t.Fatal(what, "did not converge without vectors")
		}
		return alone
	})
	expectNear(t, what+", values alone", alone, values.get, 10*eps[T]()*math.Sqrt(float64(n))*values.get(0, 0))
	if values.Data[n-1] < 0 || alone.Data[n-1] < 0 {
		t.Fatal(what, "has a negative value")
	}
}

func checkEigen[T Float](t *testing.T, what string, a Matrix[T], columnMajor bool) {
	t.Helper()
	what = "Eigen of " + what
	Normalize(a)
	values := make([]T, a.Rows)
	v := withEachTeam(t, func(team *Team) Matrix[T] {
		v := a.oriented(columnMajor)
		if !Eigen(team, a.masked(Lower, 0), values, v, dirty) {
			t.Fatal(what, "did not converge")
		}
		return v
	})
	expectFactors(t, what, a, v, values, v)
	checkFewPairs(t, what, a, values, max(a.Rows/tuning.fewPairs.at(a.Rows), 1))
	n := a.Rows
	alone := withEachTeam(t, func(team *Team) Matrix[T] {
		alone := guarded[T](1, n, false, identity)
		if !Eigen(team, a.masked(Lower, 0), alone.Data[:n], Matrix[T]{}, dirty) {
			t.Fatal(what, "did not converge without vectors")
		}
		return alone
	})
	tolerance := 10 * eps[T]() * math.Sqrt(float64(n)) * largestMagnitude(values)
	expectNear(t, what+", values alone", alone, RowMajor(values, 1, n, n).get, tolerance)
}

// checkFewPairs sets the first k pairs against all the values.
func checkFewPairs[T Float](t *testing.T, what string, a Matrix[T], all []T, k int) {
	t.Helper()
	n := a.Rows
	values := make([]T, k)
	v := withEachTeam(t, func(team *Team) Matrix[T] {
		v := guarded[T](n, k, false, identity)
		if !Eigen(team, a.masked(Lower, 0), values, v, dirty) {
			t.Fatal(what, "did not converge on a few pairs")
		}
		return v
	})
	tolerance := 10 * eps[T]() * math.Sqrt(float64(n)) * largestMagnitude(all)
	expectNear(t, what+", a few values", RowMajor(values, 1, k, k), RowMajor(all, 1, n, n).get, tolerance)
	expectOrthonormal(t, what+", a few vectors", v)
	scaled := func(i, j int) float64 { return v.get(i, j) * float64(values[j]) }
	expectNear(t, what+", a few pairs", naiveProduct(a, v), scaled, tolerance)
}

// The bidiagonal matrix of ones has the singular values 2·cos(kπ/(2n+1)).
func TestSingularValuesOfAKnownMatrix(t *testing.T) {
	for _, n := range []int{tuning.twoStageValues - 1, tuning.twoStageValues} {
		// Reversed rows leave the reduction some work.
		a := guarded[float64](n, n, true, func(i, j int) float64 { return identity(n-1-i, j) + identity(n-i, j) })
		values := guarded[float64](1, n, false, identity)
		if !SVD(NewTeam(2), a, Matrix[float64]{}, values.Data, Matrix[float64]{}, nil) {
			t.Fatal("no convergence")
		}
		exact := func(_, k int) float64 { return 2 * math.Cos(float64(k+1)*math.Pi/float64(2*n+1)) }
		expectNear(t, "values", values, exact, 4*epsilon*math.Sqrt(float64(n)))
	}
}

// Each root must make f vanish to rounding, however the weights and gaps are scaled.
func TestSecularRoots(t *testing.T) {
	random := seeded()
	for trial := range 2000 {
		n := 1 + random.IntN(40)
		q := secular{
			poles: make([]float64, n), weights: make([]float64, n),
			origins: make([]float64, n), offsets: make([]float64, n), lastStep: 0x1p-29,
		}
		pole := -random.Float64()
		for i := range n {
			pole += math.Pow(10, -random.Float64()*float64(trial%15))
			q.poles[i], q.weights[i] = pole, math.Pow(10, -random.Float64()*float64(trial%32))
		}
		q.solve(0, n)
		for j := range n {
			f, size := 1.0, 1.0
			for i, pole := range q.poles {
				distance := (pole - q.origins[j]) - q.offsets[j]
				if distance > 0 != (i > j) {
					t.Fatalf("trial %d: root %d is on the wrong side of pole %d", trial, j, i)
				}
				f += q.weights[i] / distance
				size += q.weights[i] / math.Abs(distance)
			}
			if !(math.Abs(f) <= 8*epsilon*size) {
				t.Fatalf("trial %d: f is %g at root %d, with terms of size %g", trial, f, j, size)
			}
		}
	}
}

// A countdown is a context that ends after some calls of Err.
type countdown struct {
	context.Context
	left atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestSVDStopsInEveryStage(t *testing.T) {
	withTuning(t, tinyTuning)
	a := gaussian[float64](seeded(), 60, 50).oriented(true)
	u, v, values := a.clone(), a.Block(0, 0, 50, 50).oriented(true), make([]float64, 50)
	run := func(checks int64) (left int64, err error) {
		ctx := &countdown{Context: t.Context()}
		ctx.left.Store(checks)
		err = Guard(func() { SVD(NewTeam(3).Until(ctx), a.clone(), u, values, v, nil) })
		return ctx.left.Load(), err
	}
	left, _ := run(math.MaxInt32)
	for checks := int64(0); checks < (math.MaxInt32-left)*9/10; checks += 13 {
		_, err := run(checks)
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelled after %d checks, the SVD returned %v", checks, err)
		}
	}
}

func TestFixSigns(t *testing.T) {
	// Column 0 has a tie that the first entry wins, and the rows are enough for several pieces.
	const rows = entriesPerTask
	before := func(i, j int) float64 {
		return [3]float64{identity(i, rows-1) - identity(i, 5), identity(i, 0) - 2*identity(i, rows-2), identity(i, 9)}[j]
	}
	signs := []float64{-1, -1, 1}
	u, vt := guarded[float32](rows, 3, false, before), guarded[float32](3, 3, false, identity)
	FixSigns(NewTeam(2), u, vt)
	expectNear(t, "U", u, func(i, j int) float64 { return before(i, j) * signs[j] }, 0)
	expectNear(t, "Vᵀ", vt, func(i, j int) float64 { return identity(i, j) * signs[i] }, 0)
}

func TestLeadingEigenpairsAreThoseOfTheWhole(t *testing.T) {
	random := seeded()
	for trial := range 30 {
		n := 2 + random.IntN(90)
		k := 1 + random.IntN(n-1)
		root := gaussian[float64](random, n, 1+random.IntN(2*n)) // often of low rank, so that much deflates
		a := naiveProduct(root, root.T())
		if trial%5 == 0 {
			a = guarded[float64](n, n, false, func(i, j int) float64 { return identity(i, j) * float64(i%3) })
		}
		solve := func(k int) ([]float64, Matrix[float64]) {
			w, v := make([]float64, k), gaussian[float64](random, n, k)
			if !Eigen(nil, a.masked(Lower, 0).oriented(true), w, v, nil) {
				t.Fatal("no convergence")
			}
			return w, v
		}
		all, _ := solve(n)
		w, v := solve(k)
		if k*tuning.fewPairs.at(n) > n && !slices.Equal(w, all[:k]) { // the same method
			t.Fatalf("%d of %d values are %v, not %v", k, n, w, all[:k])
		}
		expectNear(t, "values", RowMajor(w, 1, k, k), RowMajor(all, 1, n, n).get, 10*epsilon*all[0])
		expectEntries(t, "A·V", naiveProduct(a, v), func(i, j int) float64 { return v.get(i, j) * w[j] }, 1e-14*all[0])
		expectEntries(t, "VᵀV", naiveProduct(v.T(), v), identity, 1e-14)
	}
}

// The second difference matrix has the eigenvalues 2 + 2·cos(kπ/(n+1)), which crowd together at the top.
func TestFewPairsOfAKnownMatrix(t *testing.T) {
	const n, k = 700, 41
	d, e := slices.Repeat([]float64{2}, n), slices.Repeat([]float64{-1}, n-1)
	values, v := make([]float64, k), guarded[float64](n, k, false, identity)
	if !eigenByRoots(NewTeam(2), d, e, values, v) {
		t.Fatal("no convergence")
	}
	exact := func(_, j int) float64 { return 2 + 2*math.Cos(float64(j+1)*math.Pi/(n+1)) }
	expectNear(t, "values", RowMajor(values, 1, k, k), exact, 8*epsilon)
	expectOrthonormal(t, "vectors", v)
}
