package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

func TestAPenaltyForEachMember(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		rng := seeded(1)
		lambdas := append(geometric(16, 1e3), 0, 1, 50, 1e31)
		for _, shape := range [][2]int{{12, 4}, {5, 9}, {900, 20}} {
			m, n := shape[0], shape[1]
			as, bs := make([]mat.Matrix, len(lambdas)), make([]mat.Matrix, len(lambdas))
			for i := range as {
				as[i], bs[i] = gaussian(rng, m, n), gaussian(rng, m, 2)
			}
			deficient := mat.DenseCopyOf(as[0])
			deficient.SetCol(1, mat.Col(nil, 2, deficient))
			for name, given := range map[string][2][]mat.Matrix{
				"their own": {as, bs}, "one A": {as[:1], bs}, "one B": {as, bs[:1]}, "one of each": {as[:1], bs[:1]},
				"one deficient A": {{deficient}, bs},
			} {
				for _, r := range everyFrame(rng, regression{a: deficient, b: gaussian(rng, m, 2)}) {
					s, as, bs := r.solverFor(s), given[0], given[1]
					got := must(s.RidgePerMember(t.Context(), batchOf(p, as...), batchOf(p, bs...), lambdas))
					for i, lambda := range lambdas {
						what := fmt.Sprint(name, ", ", r, ", member ", i)
						want := must(s.Ridge(t.Context(), batchOf(p, as[i%len(as)]), batchOf(p, bs[i%len(bs)]), lambda))
						near(t, what, got.X.Matrix(i), want.X.Matrix(0), max(1e-9, 100*p.Epsilon()))
						own, alone := got.Reports[i], want.Reports[0]
						if own.Rank != alone.Rank || r.weights == nil && math.Abs(math.Log(own.Condition/alone.Condition)) > 1 {
							t.Errorf("%s: the report is %+v, and alone %+v", what, own, alone)
						}
					}
				}
			}
		}
	})
}

func TestMembersWithTheirOwnPenaltiesFailAlone(t *testing.T) {
	s, rng := newSolver(t), seeded(2)
	a, lambdas := gaussian(rng, 1000, 10), geometric(20, 100)
	bs := make([]mat.Matrix, len(lambdas))
	for i := range bs {
		b := gaussian(rng, 1000, 1)
		b.Set(5, 0, choose(i == 7, math.NaN(), 1))
		bs[i] = b
	}
	got, err := s.RidgePerMember(t.Context(), linalg.FromMatrix(a), batchOf(backend.Float64, bs...), lambdas)
	if failure, ok := errors.AsType[*linalg.BatchError](err); !ok || !slices.Equal(failure.Failed, []int{7}) || !strings.Contains(err.Error(), "row 5") {
		t.Fatal(err)
	}
	near(t, "its neighbour", got.X.Matrix(8), must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(bs[8]), lambdas[8])).X.Matrix(0), 1e-13)

	for _, wrong := range [][]float64{nil, lambdas[:3], append(lambdas[1:], -1)} {
		if _, err := s.RidgePerMember(t.Context(), linalg.FromMatrix(a), batchOf(backend.Float64, bs...), wrong); err == nil || !strings.Contains(err.Error(), "penalt") {
			t.Errorf("%d penalties: %v", len(wrong), err)
		}
	}
}

func TestManyTargetsWithTheirOwnPenalties(t *testing.T) {
	s, rng := newSolver(t), seeded(3)
	for _, shape := range [][2]int{{40, 6}, {6, 40}, {8, 8}} {
		const k = 50
		lambdas := geometric(k, 1e7)
		rng.Shuffle(k, func(i, j int) { lambdas[i], lambdas[j] = lambdas[j], lambdas[i] })
		plain := regression{a: plant(rng, shape[0], shape[1], geometric(6, 1e3)).Dense, b: gaussian(rng, shape[0], k)}
		for _, r := range everyFrame(rng, plain) {
			got := must(r.solverFor(s).RidgePerTarget(t.Context(), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), lambdas))
			for j := 0; j < k; j += 7 {
				one := r
				one.b = mat.DenseCopyOf(r.b.ColView(j))
				near(t, fmt.Sprint(r, ", target ", j), got.X.Matrix(0).ColView(j), one.exactSolution(lambdas[j]), 1e-9)
			}
		}
	}
}
