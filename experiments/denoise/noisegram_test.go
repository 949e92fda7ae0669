package denoise

import (
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
)

func TestWidenedFactorsAgreeWithPlainSolvesAndWithThemselvesAlone(t *testing.T) {
	const grid = "synthetic_side=14 n=590,620,623,640,660 n_test=20 rank=5 "
	cases := []struct {
		keys      string
		from      int
		tolerance float64
	}{
		{"", 620, 1e-9}, // at 590 the noise is nearly square
		{"ridge=0.01 ", 590, 1e-9},
		{"precision=float32 ridge=0.01 ", 590, 1e-3},
	}
	for _, c := range cases {
		w := start(t, grid+c.keys)
		if from := w.sweep.widenFrom(w.layers[0].shift()); from != c.from {
			t.Fatalf("%q: widened from %d, want %d", c.keys, from, c.from)
		}
		all, plain := w.runAll(t, 1), start(t, grid+c.keys+"solver=qr").runAll(t, 1)
		for cell := range w.cells {
			if !scalar.EqualWithinRel(all[cell][0], plain[cell][0], c.tolerance) {
				t.Errorf("%q, cell %d: risk %g, plainly %g", c.keys, cell, all[cell][0], plain[cell][0])
			}
		}
		const cell = 3
		wanted := make([]bool, len(w.cells))
		wanted[cell] = true
		alone := must(w.Run(t.Context(), []int{1}, wanted, func(float64) {}))[0]
		if !sameAlone(w, alone[cell][0], all[cell][0]) {
			t.Errorf("%q: risk %.17g alone, %.17g in the grid", c.keys, alone[cell][0], all[cell][0])
		}
	}
}
