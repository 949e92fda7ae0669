package kernels

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func TestEliminationOfSquareSystems(t *testing.T) {
	withEachSet(t, testSquareSystems[float64], testSquareSystems[float32])
}

// The tridiagonal matrix of 3 and −1 has the singular values 3 − 2·cos(kπ/(n+1)). Its rows are shifted, so that they must be exchanged.
func testSquareSystems[T Float](t *testing.T) {
	for _, c := range [][2]int{{1, 1}, {13, 400}, {48, 2}, {49, 5}, {150, 3}} {
		n, k := c[0], c[1]
		a := guarded[T](n, n, k%2 == 0, func(row, j int) float64 {
			i := (row + n/3) % n
			return 3*identity(i, j) - identity(i+1, j) - identity(i, j+1)
		})
		b := gaussian[T](seeded(), n, k)
		var e RankEstimate
		x := withEachTeam(t, func(team *Team) Matrix[T] {
			x := guarded[T](n, k, false, identity)
			e = SolveByElimination(team, a, b, x, EliminationPlan{Noise: eps[T](), Rounding: eps[T]()}, EliminationRoom[T]{})
			return x
		})
		expectNear(t, "A·X", naiveProduct(a, x), b.get, 16*eps[T]())
		reach := 2 * math.Cos(math.Pi/float64(n+1))
		largest, smallest := e.Largest/(3+reach), (3-reach)/e.Smallest
		if e.Rank != n || min(largest, smallest) < 0.8 || max(largest, smallest) > 1.001 {
			t.Errorf("order %d: %+v", n, e)
		}
	}
}

// Factors in float64 of data that were in float32 need only one solve, in any shape.
func TestEliminationOfManyTargetsInOneSolve(t *testing.T) {
	for _, shape := range [][2]int{{60, 60}, {70, 60}, {60, 70}, {150, 50}, {50, 150}} {
		m, n := shape[0], shape[1]
		a, b := gaussian[float64](seeded(), m, n), gaussian[float64](seeded(), m, 2*manyTargets)
		solve := func(team *Team, rounding float64) Matrix[float64] {
			x := guarded[float64](n, b.Cols, m > n, identity)
			plan := EliminationPlan{Noise: epsilon, Rounding: rounding, EvenSpread: 16}
			if e := SolveByElimination(team, a, b, x, plan, EliminationRoom[float64]{}); e.Rank != min(m, n) {
				t.Fatalf("%v: %+v", shape, e)
			}
			return x
		}
		once := withEachTeam(t, func(team *Team) Matrix[float64] { return solve(team, eps[float32]()) })
		expectNear(t, fmt.Sprint(shape), once, solve(nil, epsilon).get, 1e-10)
	}
}

func TestEliminationThatMayDropNothingRefusesARepeatedColumn(t *testing.T) {
	const n = 60
	a, x := gaussian[float32](seeded(), n, n), guarded[float32](n, 1, false, identity)
	Copy(nil, a.Block(0, n-1, n, 1), a.Block(0, 0, n, 1))
	// With no noise, no pivot is too small, and only the probe can tell.
	if e := SolveByElimination(nil, a, a.Block(0, 1, n, 1), x, EliminationPlan{Rounding: eps[float32]()}, EliminationRoom[float32]{}); e.Rank != 0 {
		t.Errorf("%+v", e)
	}
}

const plantedResidual = 100

// A planted problem holds small integers, so that its rank and its solution are exact.
type plantedProblem[T Float] struct {
	a, b Matrix[T]
	x    Matrix[float64]
}

// plantProblem repeats the first row in the last, where B has a residual. With spaced, every third column repeats the one before.
func plantProblem[T Float](m, n, rank int, spaced, columnMajor bool) plantedProblem[T] {
	random := seeded()
	integers := func(rows, cols int) Matrix[float64] {
		return guarded[float64](rows, cols, false, func(_, _ int) float64 { return float64(random.IntN(5) - 2) })
	}
	left, right := integers(m, rank), integers(rank, n)
	for j := range rank {
		*left.At(j, j) += 16
	}
	for j := 2; j < n && spaced; j += 3 {
		Copy(nil, right.Block(0, j, rank, 1), right.Block(0, j-1, rank, 1))
	}
	residual := 0.0
	if rank < m {
		copy(left.Row(m-1), left.Row(0))
		residual = plantedResidual
	}
	a := naiveProduct(left, right)
	x := guarded[float64](n, 2, false, func(i, j int) float64 { return right.get(j%rank, i) })
	fit := naiveProduct(a, x)
	return plantedProblem[T]{
		a: guarded[T](m, n, columnMajor, a.get), x: x,
		b: guarded[T](m, 2, false, func(i, j int) float64 { return fit.get(i, j) + residual*(identity(i, 0)-identity(i, m-1)) }),
	}
}

func planThatDrops[T Float]() EliminationPlan {
	return EliminationPlan{
		Noise: 16 * eps[T](), Rounding: eps[T](), EvenSpread: 16, EvenRowSpread: 1e3,
		Floor: func(_, frobenius float64) float64 { return max(eps[T]()/2, 64*epsilon) * frobenius },
	}
}

func (p plantedProblem[T]) solve(team *Team, plan EliminationPlan, room EliminationRoom[T]) (Matrix[T], RankEstimate) {
	x := guarded[T](p.x.Rows, p.x.Cols, false, identity)
	return x, SolveByElimination(team, p.a, p.b, x, plan, room)
}

func TestEliminationFindsTheLeastNorm(t *testing.T) {
	withEachSet(t, testLeastNorm[float64], testLeastNorm[float32])
}

func testLeastNorm[T Float](t *testing.T) {
	for i, c := range []struct {
		m, n, rank int
		spaced     bool
	}{
		{9, 4, 4, false}, {4, 9, 4, false}, {30, 30, 7, false}, {100, 60, 60, false}, {60, 100, 60, false},
		{130, 130, 110, false}, {150, 120, 55, false}, {120, 150, 24, false}, {130, 130, 70, true}, {110, 140, 60, true},
	} {
		p := plantProblem[T](c.m, c.n, c.rank, c.spaced, i%3 == 0)
		var e RankEstimate
		x := withEachTeam(t, func(team *Team) (x Matrix[T]) {
			x, e = p.solve(team, planThatDrops[T](), EliminationRoom[T]{})
			return x
		})
		if e.Rank != c.rank {
			t.Fatalf("%+v: %+v", c, e)
		}
		stable := epsilon * e.Largest / e.Smallest * (1 + plantedResidual/e.Smallest) // Wedin's bound
		expectNear(t, fmt.Sprint(c), x, p.x.get, max(2*eps[T](), 4*stable))
	}
}

// Any run of these columns is far worse conditioned than the whole, whose singular values are equal.
func TestEliminationOfColumnsLikeTheirNeighbours(t *testing.T) {
	const n, rank = 150, 80
	waves := guarded[float64](rank, n, false, func(i, j int) float64 { return math.Cos(math.Pi * float64(i) * (float64(j) + 0.5) / n) })
	a := naiveProduct(gaussian[float64](seeded(), n, rank), waves)
	x := guarded[float64](n, 1, false, func(j, _ int) float64 { return waves.get(5, j) })
	p := plantedProblem[float64]{a: a, b: naiveProduct(a, x), x: x}
	got, e := p.solve(nil, planThatDrops[float64](), EliminationRoom[float64]{})
	if e.Rank != rank {
		t.Fatalf("%+v", e)
	}
	expectNear(t, "X", got, x.get, 64*epsilon)
}

func TestEliminationMeasuresWhatItDrops(t *testing.T) {
	const m, n, rank = 90, 80, 50
	for _, size := range []float64{1e-9, 1e-8} {
		p := plantProblem[float64](m, n, rank, true, false)
		// This adds size·u·vᵀ, for unit vectors in the two null spaces.
		for _, at := range [][3]int{{0, 1, 1}, {0, 2, -1}, {m - 1, 1, -1}, {m - 1, 2, 1}} {
			*p.a.At(at[0], at[1]) += size / 2 * float64(at[2])
		}
		plan := planThatDrops[float64]()
		plan.Rounding, plan.Floor = 1e-9, func(_, _ float64) float64 { return 1e-7 }
		if _, e := p.solve(nil, plan, EliminationRoom[float64]{}); e.Rank != rank || e.Dropped < size/2 || e.Dropped > 2*size {
			t.Errorf("%g is dropped: %+v", size, e)
		}
		plan.Floor = func(_, _ float64) float64 { return size / 8 }
		if _, e := p.solve(nil, plan, EliminationRoom[float64]{}); e.Rank == rank {
			t.Errorf("%g is above the floor: %+v", size, e)
		}
	}
}

func TestEliminationLeavesAloneWhatCouldHideADirection(t *testing.T) {
	const m, n = 70, 60
	for name, change := range map[string]func(a Matrix[float32]){
		"a short row":    func(a Matrix[float32]) { Scale(a.Block(5, 0, 1, n), Whole, 0x1p-20) },
		"a short column": func(a Matrix[float32]) { Scale(a.Block(0, n-1, m, 1), Whole, 0x1p-20) },
	} {
		p := plantProblem[float32](m, n, 40, false, false)
		change(p.a)
		if _, e := p.solve(nil, planThatDrops[float32](), EliminationRoom[float32]{}); e.Rank != 0 {
			t.Errorf("%s: %+v", name, e)
		}
	}
}

func TestASampleForetellsALowRank(t *testing.T) {
	const m, n = 260, 200
	plan := planThatDrops[float64]()
	for rank, want := range map[int]bool{20: true, 120: false} {
		if got := Foretell(nil, plantProblem[float64](m, n, rank, false, false).a, plan, nil); got.LowRank != want {
			t.Errorf("rank %d: %+v", rank, got)
		}
	}
	if got := Foretell(nil, plantProblem[float64](m, n, 120, true, false).a, plan, nil); got.LowRank {
		t.Errorf("repeated columns: %+v", got)
	}

	plan.OnlyLowRank = true
	p := plantProblem[float64](m, n, 20, false, false)
	if _, e := p.solve(nil, plan, EliminationRoom[float64]{}); e.Rank != 20 {
		t.Errorf("%+v", e)
	}
	Copy(nil, p.a.from(100, 0), gaussian[float64](seeded(), m-100, n))
	if _, e := p.solve(nil, plan, EliminationRoom[float64]{}); e.Rank != 0 {
		t.Errorf("beyond rows of low rank: %+v", e)
	}
}

func TestASampleForetellsAGeometricFall(t *testing.T) {
	const m, n = 500, 400
	random := seeded()
	left, right := gaussian[float64](random, m, n), gaussian[float64](random, n, n)
	for _, condition := range []float64{1e6, 1e9, 1e12} {
		scaled := guarded[float64](m, n, false, func(i, j int) float64 { return left.get(i, j) * math.Pow(condition, -float64(j)/n) })
		a := guarded[float64](m, n, false, identity)
		Gemm(nil, 1, scaled, right, 0, a)
		for _, given := range []Matrix[float64]{a, a.T()} {
			if got := Foretell(nil, given, planThatDrops[float64](), nil); math.Abs(math.Log10(got.Condition/condition)) > 1.5 {
				t.Errorf("κ = %g: %+v", condition, got)
			}
		}
	}
}

func TestEliminationGivesUpWithoutMemory(t *testing.T) {
	p := plantProblem[float32](50, 40, 30, false, false)
	for allowed := 0; ; allowed++ {
		left := allowed
		room := EliminationRoom[float32]{Factors: rationed[float32](&left), Sides: rationed[float64](&left)}
		if _, e := p.solve(nil, planThatDrops[float32](), room); (e.Rank > 0) != (left >= 0) {
			t.Fatalf("with %d blocks, %d were left: %+v", allowed, left, e)
		}
		if left >= 0 {
			return
		}
	}
}

func rationed[T Float](left *int) Workspace[T] {
	return func(n int) []T {
		if *left--; *left < 0 {
			return nil
		}
		return make([]T, n)
	}
}

func TestFindPivot(t *testing.T) {
	withEachSet(t, testFindPivot[float64], testFindPivot[float32])
}

func testFindPivot[T Float](t *testing.T) {
	for _, n := range []int{1, 47, 48, 49, 100} {
		for want := range n {
			x := slices.Repeat([]T{1}, n)
			x[want] = T(2 - 4*(want%2))
			if place, size := findPivot(x); place != want || size != 2 {
				t.Fatalf("entry %d of %d: found %g at %d", want, n, size, place)
			}
		}
	}
}
