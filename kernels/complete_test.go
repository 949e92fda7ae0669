package kernels

import (
	"fmt"
	"math"
	"testing"
)

func TestSmallLeastSquares(t *testing.T) {
	withEachSet(t, testSmallLeastSquares[float64], testSmallLeastSquares[float32])
}

func TestSmallLeastSquaresInPanels(t *testing.T) {
	panels := tuning
	panels.pivotedPanelEntries, panels.pivotedPanelSide, panels.cachedReductionBytes = 0, 0, 0
	withTuning(t, panels)
	withEachSet(t, testSmallLeastSquares[float64], testSmallLeastSquares[float32], TestSmallLeastSquaresDropsASumBesideItsShortTerm)
}

// Scaling the equations of a consistent system changes no solution, however far apart their sizes are.
func TestLeastSquaresInPanelsKeepsShortRows(t *testing.T) {
	const m, n = 160, 90
	random := seeded()
	a, want := gaussian[float64](random, m, n), gaussian[float64](random, n, 1)
	for i := m - n/2; i < m; i++ {
		Scale(a.Block(i, 0, 1, n), Whole, 1e9)
	}
	x, estimates := gaussian[float64](random, n, 1), make([]RankEstimate, 1)
	plan := RankPlan{MostRank: n, Negligible: 1e-14, EvenSpread: 16}
	SmallLeastSquares(nil, nil, alone(a), alone(naiveProduct(a, want)), alone(x), plan, estimates)
	expectEntries(t, "X", x, want.get, 200*epsilon*largestEntry(want))
}

func alone(m Matrix[float64]) Batch[float64] { return Batch[float64]{Matrix: m, Count: 1} }

// Under a penalty, X = AᵀY solves for B = A·X + λY. The rank is beyond the first iterate of the estimates.
func TestLargeLeastSquaresUnderAPenalty(t *testing.T) {
	const m, n, lambda = len(firstIterate) + 30, len(firstIterate) + 300, 0.5
	random := seeded()
	a, y := gaussian[float64](random, m, n), gaussian[float64](random, m, 2)
	Copy(nil, a.Block(0, 0, 7, n), a.Block(7, 0, 7, n))
	want := naiveProduct(a.T(), y)
	Gemm(nil, 1, a, want, lambda, y)
	plan, estimates := RankPlan{Lambda: lambda, MostRank: m, Negligible: 1e-12, EvenSpread: 1}, make([]RankEstimate, 1)
	got := withEachTeam(t, func(team *Team) Matrix[float64] {
		x := gaussian[float64](random, n, 2)
		SmallLeastSquares(team, func(size int) []float64 { return make([]float64, size) }, alone(a), alone(y), alone(x), plan, estimates)
		return x
	})
	expectEntries(t, "X", got, want.get, 200*epsilon*largestEntry(want))
	if estimates[0].Rank != m-7 {
		t.Errorf("%+v", estimates[0])
	}
}

// For A = L·R, the X of minimum norm lies in the span of R's rows. So X = RᵀY is the solution for B = A·X.
func testSmallLeastSquares[S Float](t *testing.T) {
	const count = 3
	random := seeded()
	integers := func(rows, cols int) Matrix[float64] {
		return guarded[float64](rows, cols, false, func(_, _ int) float64 { return float64(random.IntN(7) - 3) })
	}
	for trial := range 60 {
		m, n, targets := 4+random.IntN(60), 4+random.IntN(60), 1+random.IntN(4)
		if trial%10 == 0 {
			m *= 20
		}
		rank := 1 + random.IntN(min(m, n)/2)
		a, b := newBatch[S](random, count, m, n), newBatch[S](random, count, m, targets)
		var want [count]Matrix[float64]
		for k := range count {
			rows := integers(rank, n)
			SetIdentity(nil, rows.Block(0, 0, rank, rank))
			left := integers(m, rank)
			SetIdentity(nil, left.Block(0, 0, rank, rank))
			matrix := naiveProduct(left, rows)
			want[k] = naiveProduct(rows.T(), integers(rank, targets))
			Copy(nil, a.member(k), matrix)
			Copy(nil, b.member(k), naiveProduct(matrix, want[k]))
		}
		x, estimates := newBatch[S](random, count, n, targets), make([]RankEstimate, count)
		plan := RankPlan{MostRank: rank, Negligible: 1e-12, TightenAbove: float64(trial % 2), EvenSpread: 2}
		plan.AcrossLanes = trial%3 > 0 && FitsLaneLeastSquares(m, n, targets)
		SmallLeastSquares(NewTeam(2), nil, a, b, x, plan, estimates)
		for k, e := range estimates {
			what := fmt.Sprintf("trial %d, %d×%d of rank %d: %+v", trial, m, n, rank, e)
			ordered := e.Smallest <= 1.01*e.Largest && e.Largest <= 1.01*e.Frobenius && e.UnitSmallest <= math.Sqrt(float64(n))
			if e.Rank != rank || !ordered || e.Dropped > 20*epsilon*e.Frobenius {
				t.Fatal(what)
			}
			tolerance := max(20*epsilon*e.Largest/e.Smallest, eps[S]()) * largestEntry(want[k])
			expectEntries(t, what, x.member(k), want[k].get, tolerance)
		}
	}
}

func TestSmallLeastSquaresRefusesColumnsThatUnderflow(t *testing.T) {
	one := func(entries ...float64) Batch[float64] {
		return Batch[float64]{RowMajor(entries, 2, len(entries)/2, len(entries)/2), 1, len(entries)}
	}
	for entry, rank := range map[float64]int{0: 1, 1e-50: 2, 1e-200: 0} {
		for _, acrossLanes := range []bool{false, true} {
			plan, estimates := RankPlan{MostRank: 2, Negligible: 1e-12, AcrossLanes: acrossLanes}, make([]RankEstimate, 1)
			SmallLeastSquares(nil, nil, one(1, 0, 0, entry), one(1, 1), one(0, 0), plan, estimates)
			if estimates[0].Rank != rank {
				t.Errorf("diag(1, %g) has the rank %d, not %d", entry, estimates[0].Rank, rank)
			}
		}
	}
}

// In a table with a long column, a short one and their sum, the sum's rounding is far more than the short one's.
func TestSmallLeastSquaresDropsASumBesideItsShortTerm(t *testing.T) {
	const count, m, n = 24, 20, 4
	random := seeded()
	for _, acrossLanes := range []bool{false, true} {
		a, b := newBatch[float64](random, count, m, n), newBatch[float64](random, count, m, 1)
		for k := range count {
			Copy(nil, a.member(k), gaussian[float64](random, m, n))
			for i := range m {
				member := a.member(k)
				long, short, sum := member.At(i, k%3), member.At(i, (k+1)%3), member.At(i, (k+2)%3)
				*long *= math.Pow(10, float64(2+k%8))
				*sum = *long + *short
			}
		}
		x, estimates := newBatch[float64](random, count, n, 1), make([]RankEstimate, count)
		plan := RankPlan{MostRank: n, Negligible: 1e-14, EvenSpread: 16, AcrossLanes: acrossLanes}
		SmallLeastSquares(nil, nil, a, b, x, plan, estimates)
		for k, e := range estimates {
			if e.Rank != n-1 || e.UnitDropped > 8*epsilon || e.UnitSmallest < 0.1 {
				t.Errorf("member %d, across lanes %v: %+v", k, acrossLanes, e)
			}
		}
	}
}
