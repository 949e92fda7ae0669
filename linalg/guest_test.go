package linalg_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// mixedBatch returns members that take different routes, with their targets. Some are out of range.
func mixedBatch(p backend.Precision, count, m, n int) (as, bs []mat.Matrix) {
	for seed := range count {
		r, _ := drawRegression(seeded(seed), p, m, n)
		if seed%5 == 4 {
			r.a.Scale(0x1p-70, r.a)
		}
		as, bs = append(as, r.a), append(bs, r.b)
	}
	return as, bs
}

// everyOption returns s as it is, and with each option that changes the way to the solution.
func everyOption(s linalg.Solver, rows int) map[string]linalg.Solver {
	framed, forced := s, s
	weights := linalg.FromSlice(geometric(rows, 100), 1, 1, rows)
	framed.Intercept, framed.Weights = true, &weights
	forced.Route = linalg.SVD
	return map[string]linalg.Solver{"plain": s, "framed": framed, "forced": forced}
}

// sameResults demands equal bits of the CPU. A GPU's libraries choose their methods by the length of a batch.
func sameResults(t *testing.T, s linalg.Solver, what string, got, want *mat.Dense) {
	t.Helper()
	tolerance := 0.0
	if !s.Backend.SharesHostMemory() {
		tolerance = 1e-4
	}
	near(t, what, got, want, tolerance)
}

func TestAMemberIsIndependentOfItsNeighbours(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for _, shape := range [][2]int{{6, 8}, {9, 4}, {7, 7}, {20, 70}, {90, 66}, {80, 30}, {600, 5}, {5, 600}, {3000, 24}} {
			as, bs := mixedBatch(p, 600/(shape[0]+shape[1]+24)+3, shape[0], shape[1])
			for option, s := range everyOption(s, shape[0]) {
				for name, solve := range everySolver(t, s) {
					together := must(solve(batchOf(p, as...), batchOf(p, bs...)))
					for i := range as {
						alone := must(solve(batchOf(p, as[i]), batchOf(p, bs[i])))
						what := fmt.Sprint(option, " ", name, " of ", shape, ", member ", i)
						sameResults(t, s, what, together.Matrix(i), alone.Matrix(0))
					}
				}
			}
		}
	})
}

func TestResultsAreIndependentOfTheThreads(t *testing.T) {
	one, many := openSolver(t, backend.Options{Threads: 1}), openSolver(t, backend.Options{Threads: 5})
	for _, p := range precisions {
		for _, shape := range [][3]int{{60, 12, 5}, {2, 3000, 20}, {3, 130, 200}} {
			as, bs := mixedBatch(p, shape[0], shape[1], shape[2])
			a, b := batchOf(p, as...), batchOf(p, bs...)
			for option, s := range everyOption(one, shape[1]) {
				others := everySolver(t, everyOption(many, shape[1])[option])
				for name, solve := range everySolver(t, s) {
					what := fmt.Sprint(option, " ", name, " of ", shape, " in ", p)
					sameResults(t, s, what, flat(must(others[name](a, b))), flat(must(solve(a, b))))
				}
			}
		}
	}
}

func TestASharedDesignEqualsSeparateSolves(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for _, shape := range [][2]int{{30, 8}, {8, 30}} {
			a := batchOf(p, gaussian(seeded(14), shape[0], shape[1]))
			_, bs := mixedBatch(p, 6, shape[0], shape[1])
			bs[3].(*mat.Dense).Set(1, 1, math.NaN())
			for option, s := range everyOption(s, shape[0]) {
				for _, name := range []string{"Ridge", "RidgePerTarget", "RidgePath"} {
					solve := everySolver(t, s)[name]
					got, err := solve(a, batchOf(p, bs...))
					var failure *linalg.BatchError
					if !errors.As(err, &failure) || !slices.Equal(failure.Failed, []int{3}) {
						t.Fatalf("%s %s: %v", option, name, err)
					}
					for _, i := range []int{0, 1, 2, 4, 5} {
						alone := must(solve(a, batchOf(p, bs[i])))
						near(t, option+" "+name, got.Matrix(i), alone.Matrix(0), 500*p.Epsilon())
					}
				}
			}
		}
	})
}

// A pause is a context that holds up the call that asks it for the given time, until it is resumed.
type pause struct {
	countdown
	reached, resume chan struct{}
}

func (p *pause) Err() error {
	if p.left.Add(-1) == 0 {
		close(p.reached)
		<-p.resume
	}
	return nil
}

// A call that does not fit waits to have its backend to itself, and that must hold up no other backend.
func TestAWaitingCallStallsNoOtherBackend(t *testing.T) {
	crowded, other := openSolver(t, backend.Options{Memory: 64 << 10}), newSolver(t)
	small, large := randomBatch(1, 4, 2), randomBatch(1, 300, 300)
	held := &pause{reached: make(chan struct{}), resume: make(chan struct{})}
	held.Context = t.Context()
	held.left.Store(3)
	first, waiting := make(chan error), make(chan error)
	go func() { first <- second(crowded.SVD(held, small)) }()
	<-held.reached

	ctx, cancel := context.WithCancel(t.Context())
	go func() { waiting <- second(crowded.SVD(ctx, large)) }()
	for range 200 {
		must(other.Ridge(t.Context(), small, small, 1))
	}
	cancel()
	if err := <-waiting; !errors.Is(err, context.Canceled) {
		t.Errorf("the waiting call gave %v", err)
	}
	close(held.resume)
	if err := <-first; err != nil {
		t.Error(err)
	}
}

func TestCancellingARegressionAtAnyPoint(t *testing.T) {
	for _, p := range precisions {
		as, bs := mixedBatch(p, 8, 9, 5)
		kernel, _ := drawKernel(seeded(15), p)
		uneven := regression{a: rowsOf(2, 1e12, 1, 1, 2), b: rowsOf(1, 1, 2), kernel: true}
		rounded := regression{a: rowsOf(2, 1<<23, 1<<23, 1<<23, 1<<23+1, 1<<23+1, 1<<23), b: rowsOf(1, 1, 2, 4)}
		lowRank := plant(seeded(1), 80, 66, geometric(9, 10))
		s := newSolver(t)
		for name, c := range map[string]struct {
			s    linalg.Solver
			a, b linalg.Batch
		}{
			"framed":   {everyOption(s, 9)["framed"], batchOf(p, as...), batchOf(p, bs...)},
			"shared":   {s, batchOf(p, as[0]), batchOf(p, bs...)},
			"kernel":   {kernel.solverFor(s), batchOf(p, kernel.a), batchOf(p, kernel.b)},
			"uneven":   {uneven.solverFor(s), batchOf(p, uneven.a), batchOf(p, uneven.b)},
			"rounded":  {s, batchOf(p, rounded.a), batchOf(p, rounded.b)},
			"low rank": {s, batchOf(p, lowRank), batchOf(p, gaussian(seeded(1), 80, 1))},
		} {
			cancelEverywhere(t, name, func(ctx context.Context) error { return second(c.s.Ridge(ctx, c.a, c.b, 0)) })
			cancelEverywhere(t, name+" path", func(ctx context.Context) error {
				return second(c.s.RidgePath(ctx, c.a, c.b, []float64{0, 1}, linalg.KeepBest))
			})
		}
	}
}
