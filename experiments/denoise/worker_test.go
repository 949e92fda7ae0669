package denoise

import (
	"errors"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"github.com/ridgeless/ridgeless/backend"
)

const flightGrid = "synthetic_side=8 n=100,250,300,350 n_test=20 rank=24 "

func TestTrialsInFlightFitInTheMemory(t *testing.T) {
	for _, method := range []string{"method=direct", "method=reduced"} {
		w := start(t, flightGrid+method)
		b := w.scope.Backend()
		most := b.Queues()
		if b.SharesHostMemory() && w.sweep.reduced {
			most = b.Info().Threads
		}
		if w.CallsAtOnce() != most {
			t.Errorf("%s: %d trials in flight with no limit, want %d", method, w.CallsAtOnce(), most)
		}

		for _, room := range []float64{0.5, 1.5, 3, 5} {
			limit := int(room * w.sweep.trialMemory())
			limited := open(testBackend(), backend.Options{Memory: limit, Threads: 4})
			if got := w.sweep.trialsInFlight(limited); got < 1 || got > max(int(room), 1) {
				t.Errorf("%s: %d trials in flight, with room for %g", method, got, room)
			}
			limited.Close()
		}
	}
}

// Another trial in flight, here a matrix that fills the memory, leaves the first attempt no room.
func TestACrowdedTrialRunsAgainAlone(t *testing.T) {
	const limit = 5 << 20
	w := startWithin(t, limit, flightGrid)
	want := w.runAll(t, 2)
	b := w.scope.Backend()
	other := b.Scope(t.Context())
	defer other.Close()
	other.New(backend.Float64, 1, 1, (limit-b.Usage().InUse)/8)
	all := slices.Repeat([]bool{true}, len(w.cells))

	w.inFlight = 1
	if _, err := w.Run(t.Context(), []int{2}, all, func(float64) {}); !errors.Is(err, backend.ErrOutOfMemory) {
		t.Fatalf("a trial alone in a full memory gave %v", err)
	}

	w.inFlight = 2
	w.device.RLock()
	go func() {
		for w.device.TryRLock() { // until the trial asks to be alone
			w.device.RUnlock()
		}
		other.Close()
		w.device.RUnlock()
	}()
	for cell, got := range w.runAll(t, 2) {
		if got[0] != want[cell][0] {
			t.Errorf("cell %d has the risk %g, and %g with room to spare", cell, got[0], want[cell][0])
		}
	}
}

// The grid has more N than share one product.
func TestStackedSizesAgreeWithPlainSolvesAndWithThemselvesAlone(t *testing.T) {
	const grid = "synthetic_side=8 n=150:930:26 n_test=20 rank=40 "
	w := start(t, grid)
	if stacked := w.sweep.membersStacked(40); stacked+2 >= len(w.sweep.ns) {
		t.Fatalf("%d of %d N are stacked, which leaves no second stack", stacked, len(w.sweep.ns))
	}
	all, plain := w.runAll(t, 1), start(t, grid+"solver=qr").runAll(t, 1)
	for cell := range w.cells {
		if !scalar.EqualWithinRel(all[cell][0], plain[cell][0], 1e-9) {
			t.Errorf("%v: risk %g, plainly %g", w.sweep.labels(w.cells[cell]), all[cell][0], plain[cell][0])
		}
	}
	for _, cell := range []int{3, 5, 6, len(w.cells) - 1} {
		wanted := make([]bool, len(w.cells))
		wanted[cell] = true
		alone := must(w.Run(t.Context(), []int{1}, wanted, func(float64) {}))[0]
		if !sameAlone(w, alone[cell][0], all[cell][0]) {
			t.Errorf("%v: risk %.17g alone, %.17g in the grid", w.sweep.labels(w.cells[cell]), alone[cell][0], all[cell][0])
		}
	}
}
