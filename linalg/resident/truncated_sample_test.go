package resident

import (
	"math"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
)

func TestASketchForeseesHowFarTheValuesFall(t *testing.T) {
	const rows, cols, k = 2000, 200, 40
	s := newScope(t)
	planted := func(sigma func(j float64) float64) backend.Matrix {
		return plantSVD(s, rows, cols, tabulate(cols, sigma)).matrix(s)
	}
	sortedLevels := make([]float64, rows*cols)
	for i := range rows {
		sortedLevels[i*cols+i*cols/rows] = 1
	}
	for name, c := range map[string]struct {
		a    backend.Matrix
		wide bool
	}{
		"noise":                  {normals(s, 1, 1, rows, cols), false},
		"a slow power law":       {planted(func(j float64) float64 { return math.Pow(1+j, -0.7) }), false},
		"sorted dummy variables": {s.FromValues(backend.Float64, 1, rows, cols, sortedLevels), false},
		"a signal over noise":    {planted(func(j float64) float64 { return 1 + 500*math.Exp(-j*j) }), true},
		"a steep fall":           {planted(func(j float64) float64 { return math.Pow(0.7, j) }), true},
	} {
		if f := sketchFall(s, s.Clone(backend.Float32, c.a), k); f.callsForFloat64(cols, k) != c.wide {
			t.Errorf("%s: the sketch showed %+v", name, f)
		}
	}
}

func TestSketchedMembersIgnoreTheirNeighbours(t *testing.T) {
	const rows, cols, k = 1000, 200, 30
	s := newScope(t)
	a := s.Clone(backend.Float32, normals(s, 1, 5, rows, cols))
	if !foreseesFall(s, a, k, Options{}) {
		t.Skip("only the CPU sketches")
	}
	for i, mean := range []float64{0, 30, math.NaN(), 1e4, 30} {
		s.Affine(a.Member(i), 1, a.Member(i), mean)
	}
	together, _, _, reports := TruncatedSVD(s, a, k, Options{})
	for i, report := range reports {
		if (report.Err != nil) != (i == 2) {
			t.Errorf("member %d: %+v", i, report)
		}
		alone, _, _, own := TruncatedSVD(s, a.Member(i), k, Options{})
		if report.Err == nil && (distance(s, together.Member(i), alone) != 0 || report != own[0]) {
			t.Errorf("member %d has %+v in the batch, and %+v alone", i, report, own[0])
		}
	}
}
