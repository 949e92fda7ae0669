package denoise

import (
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
)

const batchedGrid = "synthetic_side=8 n=100,400:700:100 n_test=20 rank=3,9 ridge=0,0.5 "

func TestBatchedNoiseSystemsGiveTheSameRisks(t *testing.T) {
	t.Setenv("CUDA_DOUBLE_FLOAT64_RATIO", "2")
	w := start(t, batchedGrid)
	w.systemsAtOnce = 1
	want := w.runAll(t, 2)
	for _, systems := range []int{3, 100} {
		w.systemsAtOnce = systems
		for cell, got := range w.runAll(t, 2) {
			if !scalar.EqualWithinRel(got[0], want[cell][0], 1e-12) {
				t.Errorf("%d at once, cell %d: risk %.17g, and %.17g one at a time", systems, cell, got[0], want[cell][0])
			}
		}
	}
}

func TestNoiseSystemsWaitOnlyInSpareMemory(t *testing.T) {
	t.Setenv("CUDA_DOUBLE_FLOAT64_RATIO", "2")
	ample := start(t, batchedGrid)
	if !ample.scope.Backend().FavoursFloat64() {
		t.Skip("needs a GPU that is as fast in float64")
	}
	needed := ample.sweep.Cost().Memory
	tight := startWithin(t, needed, batchedGrid)
	tight.runAll(t, 0)
	if ample.systemsAtOnce < 8 || tight.systemsAtOnce >= 8 {
		t.Errorf("%d systems at once, and %d within %d bytes", ample.systemsAtOnce, tight.systemsAtOnce, needed)
	}
}
