package kernels

import (
	"cmp"
	"math"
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
	for _, n := range []int{1, 2, 5, 12, 13, 24, 25, 61, 192, 193, 270} {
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

func TestQR(t *testing.T) {
	withEachSet(t, testQR[float64], testQR[float32])
	withTuning(t, tinyTuning)
	testQR[float64](t)
	testQR[float32](t)
}

func testQR[T Float](t *testing.T) {
	random := seeded()
	// A third number is how far the columns reach below the diagonal, and a fourth the rows that are not zero.
	shapes := [][4]int{
		{1, 1}, {9, 1}, {16, 16}, {17, 17}, {300, 33}, {60, 49}, {290, 261}, {4000, 3},
		{150, 130, 9}, {150, 130, 0, 70}, {40, 30, 2, 25},
	}
	for _, shape := range shapes {
		m, n := shape[0], shape[1]
		a, r := gaussian[T](random, m, n), gaussian[T](random, n, n)
		for j := range n {
			end := min(j+cmp.Or(shape[2], m), cmp.Or(shape[3], m))
			for i := end; i < m; i++ {
				*a.At(i, j) = 0
			}
		}
		var h Orthogonal[T]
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

// The last pivot is exactly 0, with no later one to turn into NaN.
func TestCholeskyRefusesASingularMatrix(t *testing.T) {
	for _, n := range []int{1, 2, 24, 61, 200} {
		a := guarded[float64](n, n, false, identity)
		a.Row(n - 1)[n-1] = 0
		if Cholesky(nil, a) {
			t.Errorf("a singular %d×%d was factored", n, n)
		}
	}
}

func TestAFailedCholeskyLeavesItsPivots(t *testing.T) {
	const n = 300
	for _, rank := range []int{0, 5, 6, 100, 299} {
		a := guarded[float64](n, n, false, func(i, j int) float64 { return identity(i, j) * square(float64(i+2)) })
		a.Row(rank)[rank] = -1
		if Cholesky(nil, a) || a.get(rank, rank) != 0 {
			t.Errorf("pivot %d is %g", rank, a.get(rank, rank))
		}
		for i := range rank {
			if a.get(i, i) != float64(i+2) {
				t.Fatalf("pivot %d of %d is %g", i, rank, a.get(i, i))
			}
		}
	}
}

// R is the triangle of a matrix with planted singular values, of which the ends stand apart.
// Two columns that are nearly equal leave a weak direction, however far apart they lie.
func TestTriangleNormsSeeColumnsAPeriodApart(t *testing.T) {
	const period, weak = len(firstIterate), 1e-3
	r := guarded[float64](period+9, period+9, false, identity)
	*r.At(5, period+5), *r.At(period+5, period+5) = 1, weak
	norms := TriangleNorms(NewTeam(2), r, 1)
	if want := math.Sqrt2 / weak; math.Abs(norms[1]/want-1) > 0.01 || norms != TriangleNorms(nil, r, 1) {
		t.Errorf("got %v, want %g", norms, want)
	}
}

func TestTriangleNorms(t *testing.T) {
	withEachSet(t, testTriangleNorms[float64], testTriangleNorms[float32])
}

func testTriangleNorms[T Float](t *testing.T) {
	const largest, least = 30, 0.02
	random := seeded()
	for _, n := range []int{2, 3, 4, 7, 33, 130} {
		q, r := gaussian[T](random, n, n), gaussian[T](random, n, n)
		QR(nil, gaussian[T](random, n, n).oriented(true), r).Form(nil, q)
		sigma := slices.Repeat([]float64{1}, n)
		sigma[0], sigma[n-1] = largest, least
		QR(nil, guarded[T](n, n, true, func(i, j int) float64 { return sigma[i] * q.get(i, j) }), r)
		for _, columnMajor := range []bool{false, true} {
			given := r.masked(Upper, math.NaN()).oriented(columnMajor)
			norms := TriangleNorms(nil, given, 3)
			if !(math.Abs(norms[0]/largest-1) < 1e-3 && math.Abs(norms[1]*least-1) < 1e-3) {
				t.Errorf("order %d: the norms are %v, not %v and %v", n, norms, largest, 1/least)
			}
			expectNear(t, "R afterwards", given.masked(Upper, 0), r.get, 0)
		}
	}
}

func TestTriangleOf(t *testing.T) {
	withEachSet(t, func(t *testing.T) {
		random := seeded()
		for _, shape := range [][3]int{{40001, 1, 1}, {9000, 7, 2}, {2100, 37, 3}} {
			m, n, k := shape[0], shape[1], shape[2]
			if !FitsTriangleOf(m, n+k) {
				t.Fatalf("%v has a single slab", shape)
			}
			both := gaussian[float64](random, m, n+k)
			a, b := both.Block(0, 0, m, n).oriented(false), both.from(0, n).oriented(random.IntN(2) == 0)
			r := withEachTeam(t, func(team *Team) Matrix[float64] {
				r := gaussian[float64](seeded(), n+k, n+k)
				TriangleOf(team, a, b, r)
				return r
			})
			expectNear(t, "R", r, r.masked(Upper, 0).get, 0)
			expectNear(t, "RᵀR", naiveProduct(r.T(), r), naiveProduct(both.T(), both).get, 100*eps[float64]()*float64(m))
		}
	})
}
