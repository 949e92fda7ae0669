package kernels

import (
	"math"
	"testing"
)

// The last columns are multiples of the longest few, which come first, and must need no more rows than those.
func TestEchelonExpressesLongColumnsByLongOnes(t *testing.T) {
	const long, copies = 5, 8
	random := seeded()
	for _, shape := range [][2]int{{12, 40}, {70, 90}, {130, 500}} {
		rows, cols := shape[0], shape[1]
		given, scales := gaussian[float64](random, rows, cols).oriented(true), make([]float64, cols)
		Scale(given, Whole, 1/math.Sqrt(float64(rows)))
		for j := range cols {
			scales[j] = math.Pow(10, -3-9*random.Float64())
			if j < long || j >= cols-copies {
				scales[j] = 1
			}
			if j >= cols-copies {
				copy(given.column(j), given.column(j%long))
				scaleVector(given.column(j), 0.7)
			}
		}
		var steps int
		var live []float64
		form := withEachTeam(t, func(team *Team) Matrix[float64] {
			m := given.oriented(true)
			plan := EchelonPlan{Scales: scales, Negligible: 1e-13, EvenSpread: 64}
			Echelon(team, m, &plan)
			steps, live = plan.Steps, plan.Live
			return m
		})
		expectEntries(t, "MᵀM", naiveProduct(form.T(), form), naiveProduct(given.T(), given).get, 40*epsilon)
		if steps < long || steps < rows && spreadExceeds(live, 64) {
			t.Errorf("%v: it stopped after %d steps", shape, steps)
		}
		for j, scale := range scales {
			if below := form.Block(long, j, rows-long, 1); scale == 1 && (largestEntry(below) != 0 || live[j] != 0) {
				t.Errorf("%v: column %d keeps %g below the rows of the long ones", shape, j, largestEntry(below))
			}
		}
	}
}
