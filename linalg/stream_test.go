package linalg_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

func randomBatch(members, rows, cols int) linalg.Batch {
	return linalg.FromSlice(gaussian(seeded(rows*cols), members*rows, cols).RawMatrix().Data, members, rows, cols)
}

func flat(b linalg.Batch) *mat.Dense { return rowsOf(1, b.Float64s()...) }

func TestWorkingMemoryIsBounded(t *testing.T) {
	const budget = 1 << 20
	for name := range everySolver(t, linalg.Solver{}) {
		var peaks []int
		// Only on one thread is the peak the same however the pieces overlap.
		for _, c := range []struct{ copies, threads int }{{1, 1}, {10, 1}, {10, 4}} {
			s, copies := openSolver(t, backend.Options{Threads: c.threads}), c.copies
			s.Memory = budget
			a, b := linalg.FromSlice(slices.Repeat(randomBatch(60, 60, 16).Float64s(), copies), 60*copies, 60, 16), randomBatch(60*copies, 60, 2)
			got := must(everySolver(t, s)[name](a, b))
			peaks = append(peaks, s.Backend.Usage().Peak)
			near(t, name, flat(got), flat(must(everySolver(t, newSolver(t))[name](a, b))), 1e-13)
		}
		if slices.Max(peaks) > budget || peaks[1] > peaks[0]*11/10 {
			t.Errorf("%s: peaks of %v bytes", name, peaks)
		}
	}
}

func TestCallsShareASmallDevice(t *testing.T) {
	a, b := randomBatch(30, 20, 70), randomBatch(1, 20, 2)
	small := openSolver(t, backend.Options{Memory: 400 << 10})
	var calls sync.WaitGroup
	for name, solve := range everySolver(t, newSolver(t)) {
		want := must(solve(a, b))
		for range 3 {
			calls.Go(func() {
				if got, err := everySolver(t, small)[name](a, b); err != nil {
					t.Errorf("%s: %v", name, err)
				} else {
					near(t, name, flat(got), flat(want), 1e-13)
				}
			})
		}
	}
	calls.Wait()
}

func TestRunningOutOfMemoryAnywhereIsAnError(t *testing.T) {
	a, b := batchOf(backend.Float64, plant(seeded(1), 50, 16, geometric(9, 10)), gaussian(seeded(1), 50, 16)), randomBatch(2, 50, 2)
	wanted := map[string]linalg.Batch{}
	for name, solve := range everySolver(t, newSolver(t)) {
		wanted[name] = must(solve(a, b))
	}
	refused := 0
	for limit := 256; limit < 100<<10; limit += limit / 8 {
		for name, solve := range everySolver(t, openSolver(t, backend.Options{Memory: limit})) {
			if got, err := solve(a, b); errors.Is(err, backend.ErrOutOfMemory) {
				refused++
			} else {
				near(t, name, flat(must(got, err)), flat(wanted[name]), 1e-12)
			}
		}
	}
	if refused == 0 {
		t.Error("nothing ran out of memory")
	}
}

// A countdown is a context that is cancelled once it has been asked often enough.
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

func TestCancellationAtAnyPoint(t *testing.T) {
	s, b := newSolver(t), randomBatch(3, 48, 2)
	a := batchOf(backend.Float64, gaussian(seeded(1), 48, 16), plant(seeded(1), 48, 16, geometric(9, 10)), plant(seeded(1), 48, 16, geometric(16, 1e3)))
	for name, solve := range map[string]func(context.Context) error{
		"TruncatedSVD":   func(ctx context.Context) error { return second(s.TruncatedSVD(ctx, randomBatch(1, 140, 128), 2)) },
		"SVD":            func(ctx context.Context) error { return second(s.SVD(ctx, a)) },
		"Pinv":           func(ctx context.Context) error { return second(s.Pinv(ctx, a)) },
		"RidgePerTarget": func(ctx context.Context) error { return second(s.RidgePerTarget(ctx, a, b, []float64{0, 1})) },
		"RidgePath": func(ctx context.Context) error {
			return second(s.RidgePath(ctx, a, b, []float64{0, 1}, linalg.KeepBest))
		},
	} {
		cancelEverywhere(t, name, solve)
	}
}

// cancelEverywhere cancels a call later and later, until it finishes first.
func cancelEverywhere(t *testing.T, name string, solve func(context.Context) error) {
	t.Helper()
	for calls := int64(0); ; calls += 1 + calls/16 {
		ctx := &countdown{Context: t.Context()}
		ctx.left.Store(calls)
		err := solve(ctx)
		if err == nil && ctx.left.Load() >= 0 && calls > 0 {
			return
		}
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("%s, cancelled after %d checks: %v", name, calls, err)
		}
	}
}

func TestInputsAreLeftAlone(t *testing.T) {
	a, b := randomBatch(2, 5, 3), randomBatch(2, 5, 2)
	a.Float64s()[0], b.Float64s()[0] = 1e200, 1e200
	before := slices.Concat(a.Float64s(), b.Float64s())
	for name, solve := range everySolver(t, newSolver(t)) {
		if must(solve(a, b)); !slices.Equal(before, slices.Concat(a.Float64s(), b.Float64s())) {
			t.Fatalf("%s changed its input", name)
		}
	}
}

func TestOneMatrixServesABatchOfTargets(t *testing.T) {
	a, b := plant(seeded(1), 5, 3, geometric(3, 2)), randomBatch(4, 5, 2)
	single := linalg.FromSlice(b.Float32s(), 4, 5, 2)
	got := must(newSolver(t).Ridge(t.Context(), linalg.FromMatrix(a), single, 1))
	for i := range 4 {
		near(t, "mixed precision", got.X.Matrix(i), a.ridge(single.Matrix(i), 1), 1e-14)
	}
}

// A GPU solves so long a batch in pieces, side by side, and judges each on several threads.
func TestPiecesKeepEachMembersResultAndFault(t *testing.T) {
	const count, rows, cols, faulty = 30_000, 9, 3, 17_001
	s, rng := newSolver(t), seeded(1)
	entries, want := gaussian(rng, count*rows, cols), gaussian(rng, cols, 1)
	targets := product(entries, want)
	entries.Set(faulty*rows, 1, math.NaN())
	a := linalg.FromSlice(entries.RawMatrix().Data, count, rows, cols)
	b := linalg.FromSlice(targets.RawMatrix().Data, count, rows, 1)

	fit, _ := s.Ridge(t.Context(), a, b, 0)
	path, _ := s.RidgePath(t.Context(), a, b, []float64{0, 1, 2, 3, 4, 5}, linalg.KeepBest)
	for i := range count {
		for _, report := range []linalg.Report{fit.Reports[i], path.Reports[i]} {
			if errors.Is(report.Err, linalg.ErrNotFinite) != (i == faulty) || i != faulty && report.Rank != cols {
				t.Fatalf("member %d has the report %+v", i, report)
			}
		}
		if i != faulty {
			near(t, "X", fit.X.Matrix(i), want, 1e-12)
			near(t, "the best X of a path", path.X[0].Matrix(i), want, 1e-12)
		}
	}
}
