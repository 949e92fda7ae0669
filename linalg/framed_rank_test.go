package linalg_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// A CPU finds the rank of a small float32 regression with an intercept in fused primitives. The SVD route shares no code with them.

// checkFramedRanks sets a batch against that route, and a member against itself alone.
// So many members may have a tie: a value at the cut-off, which one route keeps and the other drops.
func checkFramedRanks(t *testing.T, what string, tolerance float64, ties int, draw func(*rand.Rand) *mat.Dense) []linalg.Report {
	t.Helper()
	const members = 11
	var designs, targets []mat.Matrix
	for seed := range members {
		a := draw(seeded(seed))
		designs, targets = append(designs, a), append(targets, gaussian(seeded(seed+members), a.RawMatrix().Rows, 2))
	}
	s, p := newSolver(t), backend.Float32
	s.Intercept = true
	got := must(s.Ridge(t.Context(), batchOf(p, designs...), batchOf(p, targets...), 0))
	alone := must(s.Ridge(t.Context(), batchOf(p, designs[9]), batchOf(p, targets[9]), 0))
	if s.Backend.SharesHostMemory() && !mat.Equal(alone.X.Matrix(0), got.X.Matrix(9)) {
		t.Errorf("%s: a member depends on its neighbours", what)
	}
	s.Route = linalg.SVD
	want := must(s.Ridge(t.Context(), batchOf(p, designs...), batchOf(p, targets...), 0))
	for i, report := range got.Reports {
		switch excess := report.Rank - want.Reports[i].Rank; {
		case excess == 0:
			near(t, fmt.Sprint(what, ", member ", i, report), got.X.Matrix(i), want.X.Matrix(i), tolerance)
		case excess*excess == 1 && ties > 0:
			ties--
		default:
			t.Errorf("%s, member %d: %+v, and by the SVD %+v", what, i, report, want.Reports[i])
		}
	}
	return got.Reports
}

// shares returns rows that sum to 1, to within their rounding.
func shares(rng *rand.Rand, m, n int) *mat.Dense {
	a := gaussian(rng, m, n)
	a.Apply(func(_, _ int, v float64) float64 { return math.Exp(2 * v) }, a)
	for i := range m {
		floats.Scale(1/floats.Sum(a.RawRowView(i)), a.RawRowView(i))
	}
	return a
}

func TestSmallSharesRepeatTheIntercept(t *testing.T) {
	for _, shape := range [][2]int{{24, 10}, {60, 4}, {150, 40}} {
		for _, unit := range []float64{1, 500} {
			what := fmt.Sprint(shape, unit)
			reports := checkFramedRanks(t, what, 1e-4, 0, func(rng *rand.Rand) *mat.Dense {
				a := shares(rng, shape[0], shape[1])
				changeColumn(a, 1, func(_ int, v float64) float64 { return unit * v })
				return a
			})
			if reports[0].Dropped != 1 {
				t.Errorf("%s: %+v", what, reports[0])
			}
		}
	}
}

func TestAHugeRowHidesNothingFromASmallFramedMember(t *testing.T) {
	reports := checkFramedRanks(t, "a huge row", 1e-4, 0, func(rng *rand.Rand) *mat.Dense {
		a := gaussian(rng, 24, 6)
		changeRow(a, 3, func(_ int, v float64) float64 { return 1e8 * v })
		return a
	})
	if reports[0].Dropped != 0 {
		t.Errorf("%+v", reports[0])
	}
}

// The values fall tenfold, and the largest offset raises the cut-off past two of them.
func TestSmallFramedMembersWithNoGap(t *testing.T) {
	for _, shape := range [][2]int{{40, 12}, {13, 12}, {12, 30}} {
		for _, offset := range []float64{0, 0.05, 20} {
			checkFramedRanks(t, fmt.Sprint(shape, offset), 1e-2, 1, func(rng *rand.Rand) *mat.Dense {
				a := plant(rng, shape[0], shape[1], geometric(12, 1e11)).Dense
				a.Apply(func(_, _ int, v float64) float64 { return v + offset }, a)
				return a
			})
		}
	}
}
