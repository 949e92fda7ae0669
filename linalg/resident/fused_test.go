package resident

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
)

// awkwardKinds change a row-major Gaussian matrix into one that needs some care.
var awkwardKinds = []func(a []float64, cols int){
	func([]float64, int) {},
	func(a []float64, _ int) { clear(a) },
	func(a []float64, _ int) { a[len(a)/2] = math.NaN() },
	func(a []float64, _ int) { a[0] = math.Inf(-1) },
	eachEntry(func(row []float64, j int) float64 { return row[j] * 1e25 }),
	eachEntry(func(row []float64, j int) float64 { return row[j] * 1e-25 }),
	eachEntry(func(row []float64, j int) float64 { return row[j] * math.Pow(1e3, float64(j%4)) }),
	eachEntry(func(row []float64, j int) float64 { return row[j&^1] }),
	eachEntry(func(row []float64, j int) float64 { return row[j] * float64(j%3) }),
	eachEntry(func(row []float64, j int) float64 { return row[j] + 3 }),
	eachEntry(func(row []float64, j int) float64 { return row[j] + 300 }),
}

func eachEntry(change func(row []float64, j int) float64) func([]float64, int) {
	return func(a []float64, cols int) {
		for row := range slices.Chunk(a, cols) {
			for j := range row {
				row[j] = change(row, j)
			}
		}
	}
}

func awkwardBatch(s *backend.Scope, precision backend.Precision, rows, cols int) backend.Matrix {
	random := rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	count := 3 * len(awkwardKinds)
	values := tabulate(count*rows*cols, func(float64) float64 { return random.NormFloat64() })
	for i := range count {
		awkwardKinds[i%len(awkwardKinds)](piece(values, i, rows*cols), cols)
	}
	return s.FromValues(precision, count, rows, cols, values)
}

type batchSolver func(a, b backend.Matrix) (backend.Matrix, []Report)

// expectSameSolutions compares a fused solver with the routes, and each member with itself
// alone. The error may grow with κ, up to mostCondition.
func expectSameSolutions(t *testing.T, s *backend.Scope, a, b backend.Matrix, mostCondition float64,
	fused, routed batchSolver,
) {
	t.Helper()
	got, reports := fused(a, b)
	want, wantReports := routed(a, b)
	for i, report := range reports {
		alone, aloneReports := fused(a.Member(i), b.Member(i))
		sameBits := func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }
		same := slices.EqualFunc(s.Values(alone), s.Values(got.Member(i)), sameBits) &&
			fmt.Sprint(aloneReports[0]) == fmt.Sprint(report)
		if !same && s.Backend().SharesHostMemory() { // cuBLAS chooses its kernel by the batch's length
			t.Errorf("member %d depends on its neighbours: %v alone, and %v", i, aloneReports[0], report)
		}
		if errors.Is(report.Err, ErrNotFinite) != (wantReports[i].Err != nil) || report.Rank != wantReports[i].Rank {
			t.Errorf("member %d: the report is %v, and %v by the routes", i, report, wantReports[i])
		}
		if report.Err != nil || report.Rank == 0 || distance(s, got.Member(i), want.Member(i)) == 0 {
			continue
		}
		// No Gram matrix is used unrefined above κ = 90.
		tolerance := 1e4 * a.Precision().Epsilon() * max(1, min(report.Condition, mostCondition)/90)
		if a.Precision() == backend.Float32 {
			tolerance = 200 * a.Precision().Epsilon()
		}
		gap := relativeGap(s, got.Member(i), s.Clone(backend.Float64, want.Member(i)))
		if !(gap <= tolerance) {
			t.Errorf("member %d (%v) is %.1e from the routes' solution", i, report, gap)
		}
	}
	if s.Err() != nil {
		t.Fatal(s.Err())
	}
}

func TestFusedSolversAgreeWithTheRoutes(t *testing.T) {
	const scaledCondition = 1e5 // the most that any kind has once its columns are one size
	shapes := [][2]int{{1, 1}, {2, 2}, {3, 1}, {1, 4}, {8, 6}, {6, 8}, {40, 8}, {5, 30}, {24, 24}, {150, 33}, {20, 70}}
	for _, precision := range []backend.Precision{backend.Float64, backend.Float32} {
		for _, shape := range shapes {
			t.Run(fmt.Sprint(precision, shape), func(t *testing.T) {
				s := newScope(t)
				a := awkwardBatch(s, precision, shape[0], shape[1])
				if !s.FusesRidge(a, 2) {
					t.Skip("this device fuses nothing")
				}
				b := s.Clone(precision, normals(s, 3, a.Batch(), a.Rows(), 2))
				for _, lambda := range []float64{0, 0.1} {
					fused := func(a, b backend.Matrix) (backend.Matrix, []Report) { return Ridge(s, a, b, lambda, Options{}) }
					routed := func(a, b backend.Matrix) (backend.Matrix, []Report) {
						x, reports := newRegression(s, a, b, []float64{lambda}, Options{}).solveEach(s)
						return x[0], reports[0]
					}
					expectSameSolutions(t, s, a, b, scaledCondition, fused, routed)
				}
				expectSameSolutions(t, s, a, b, math.Inf(1),
					func(a, _ backend.Matrix) (backend.Matrix, []Report) { return Pinv(s, a, Options{}) },
					func(a, _ backend.Matrix) (backend.Matrix, []Report) {
						x := s.Like(a.T())
						return x, pinvByRoutes(s, x, a, Options{})
					})
				expectSameSolutions(t, s, a, b, 1, singularValuesBy(s, triplets.thinSVD), singularValuesBy(s, triplets.byRoutes))
			})
		}
	}
}

func singularValuesBy(s *backend.Scope, decompose decomposer) batchSolver {
	return func(a, _ backend.Matrix) (backend.Matrix, []Report) {
		f := newTriplets(s, a, min(a.Rows(), a.Cols()), true)
		return f.sigma, decompose(f, s, a, Options{})
	}
}
