package kernels

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func expectOrthonormal[T Float](t *testing.T, what string, q Matrix[T]) {
	t.Helper()
	expectNear(t, what+": QᵀQ", naiveProduct(q.T(), q), identity, 10*eps[T]()*math.Sqrt(float64(q.Rows)))
}

func TestCholeskyAndSolve(t *testing.T) {
	withEachSet(t, testCholeskyAndSolve[float64], testCholeskyAndSolve[float32])
}

func testCholeskyAndSolve[T Float](t *testing.T) {
	random := seeded()
	for _, n := range []int{1, 2, 12, 13, 24, 25, 61, 270} {
		x := gaussian[T](random, n, 9)
		gram := naiveProduct(x, x.T())
		a := guarded[T](n, n, false, func(i, j int) float64 { return gram.get(i, j) + identity(i, j) })
		l := withEachTeam(t, func(team *Team) Matrix[T] {
			l := a.masked(Lower, math.NaN())
			if !Cholesky(team, l) {
				t.Fatalf("Cholesky refused a definite %d×%d", n, n)
			}
			return l
		}).masked(Lower, 0)
		expectNear(t, "L·Lᵀ", naiveProduct(l, l.T()), a.get, 200*eps[T]())

		system := gaussian[T](random, n, n+5).oriented(false)
		solved := withEachTeam(t, func(team *Team) Matrix[T] {
			work := system.clone()
			if !Solve(team, work) {
				t.Fatalf("Solve refused a Gaussian %d×%d", n, n)
			}
			return work
		}).from(0, n).oriented(true)
		size := largestMagnitude(slices.DeleteFunc(slices.Clone(solved.Data), func(v T) bool { return math.IsNaN(float64(v)) }))
		expectNear(t, "A·X", naiveProduct(system.Block(0, 0, n, n), solved), system.from(0, n).get, 8*eps[T]()*float64(n)*size)
	}
}

func TestQR(t *testing.T) { withEachSet(t, testQR[float64], testQR[float32]) }

func testQR[T Float](t *testing.T) {
	random := seeded()
	for _, shape := range [][2]int{{1, 1}, {9, 1}, {16, 16}, {17, 17}, {300, 33}, {60, 49}, {290, 261}} {
		m, n := shape[0], shape[1]
		a, r := gaussian[T](random, m, n), gaussian[T](random, n, n)
		var h Reflectors[T]
		q := withEachTeam(t, func(team *Team) Matrix[T] {
			q := a.clone()
			h = QR(team, a.oriented(true), r)
			h.Form(team, q)
			return q
		})
		tolerance := 30 * eps[T]() * math.Sqrt(float64(m))
		expectOrthonormal(t, "QR", q)
		expectNear(t, "R", r, r.masked(Upper, 0).get, 0)
		expectNear(t, "Q·R", naiveProduct(q, r), a.get, tolerance)
		expanded := gaussian[T](random, m, n)
		Copy(nil, expanded.Block(0, 0, n, n), r)
		h.Expand(NewTeam(2), expanded)
		expectNear(t, "Expand", expanded, a.get, tolerance)
	}
}

// awkward lists matrices on which QR iterations are known to stall, underflow or lose digits.
func awkward(random *rand.Rand, n int) map[string]func(i, j int) float64 {
	banded := func(diagonal, off func(i float64) float64) func(i, j int) float64 {
		return func(i, j int) float64 {
			return identity(i, j)*diagonal(float64(i)) + identity(i+1, j)*off(float64(i))
		}
	}
	constant := func(v float64) func(float64) float64 { return func(float64) float64 { return v } }
	wild := func(float64) float64 {
		return random.NormFloat64() * math.Pow(10, -float64(random.IntN(4)*random.IntN(60)))
	}
	rising := func(i float64) float64 { return math.Pow(1e-40, 1-i/float64(n)) }
	noise := epsilon * math.Pow(30, random.Float64())
	return map[string]func(i, j int) float64{
		"Gaussian":          func(_, _ int) float64 { return random.NormFloat64() },
		"zero":              func(_, _ int) float64 { return 0 },
		"ones":              func(_, _ int) float64 { return 1 },
		"Hilbert":           func(i, j int) float64 { return 1 / float64(i+j+1) },
		"sparse signs":      func(_, _ int) float64 { return float64(random.IntN(2*n+1)/n-1) * float64(random.IntN(n)/max(n-2, 1)) },
		"identity in noise": func(i, j int) float64 { return identity(i, j) + noise*random.NormFloat64() },
		"close pairs":       banded(func(float64) float64 { return 1 + epsilon*float64(random.IntN(4)) }, constant(noise)),
		"Wilkinson":         banded(func(i float64) float64 { return math.Abs(i - float64(n/2)) }, constant(1)),
		"shift":             banded(constant(0), constant(1)),
		"nearly a shift":    banded(constant(1e-9), constant(1)),
		"rising":            banded(rising, rising),
		"wild":              banded(wild, wild),
	}
}

func TestEigenAndSVD(t *testing.T) {
	withEachSet(t, func(t *testing.T) {
		random := seeded()
		for trial := range 60 {
			n := []int{1, 2, 2, 3, 3, 4, 5, 8, 9, 17, 21, 40}[trial%12]
			kinds := awkward(random, n)
			for _, name := range slices.Sorted(maps.Keys(kinds)) {
				a := guarded[float64](n+trial%5, n, true, kinds[name])
				checkEigenAndSVD(t, fmt.Sprint(name, ", trial ", trial), a, trial%2 == 0)
			}
		}
		checkEigenAndSVD(t, "singular values near 1", guarded[float64](100, 100, true, awkward(random, 100)["nearly a shift"]), false)
		// Large enough to fill the rotation log several times, and for windows.
		checkEigenAndSVD(t, "large", gaussian[float64](random, 230, 201).oriented(true), false)
	})
}

func checkEigenAndSVD(t *testing.T, what string, a Matrix[float64], columnMajor bool) {
	t.Helper()
	m, n := a.Rows, a.Cols
	Normalize(a)
	values, alone := make([]float64, n), make([]float64, n)
	verify := func(what string, converged bool, a, u, v Matrix[float64]) {
		t.Helper()
		if !converged || !slices.IsSortedFunc(values, func(x, y float64) int { return cmp.Compare(y, x) }) {
			t.Fatalf("%s: converged is %t, with the values %v", what, converged, values)
		}
		expectOrthonormal(t, what, u)
		expectOrthonormal(t, what, v)
		scaled := guarded[float64](u.Rows, n, false, func(i, j int) float64 { return u.get(i, j) * values[j] })
		expectNear(t, what, naiveProduct(scaled, v.T()), a.get, 10*epsilon*math.Sqrt(float64(m))*largestMagnitude(values))
	}
	var converged bool
	u, v := a.oriented(columnMajor), a.Block(0, 0, n, n).oriented(columnMajor)
	verify("SVD of "+what, true, a, withEachTeam(t, func(team *Team) Matrix[float64] {
		converged = SVD(team, a.clone(), u, values, v)
		return u.clone()
	}), v)
	if !converged || !SVD(nil, a.clone(), Matrix[float64]{}, alone, Matrix[float64]{}) || !slices.Equal(alone, values) || values[n-1] < 0 {
		t.Fatalf("%s: converged is %t; the singular values are %v with vectors and %v without", what, converged, values, alone)
	}
	symmetric := guarded[float64](n, n, true, func(i, j int) float64 { return a.get(min(i, j), max(i, j)) })
	Normalize(symmetric)
	verify("Eigen of "+what, Eigen(NewTeam(2), symmetric.masked(Lower, 0), values, v), symmetric, v, v)
}
