package linalg_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

func TestAGPULeavesPiecemealChunksToTheHost(t *testing.T) {
	const members, plain, spoilt, rows, cols = 240, 120, 200, 40, 8
	gpu := newSolver(t)
	if gpu.Backend.SharesHostMemory() {
		t.Skip("only a GPU does")
	}
	cpu := linalg.Solver{Backend: must(backend.Open("cpu", backend.Options{KeepGonumBLAS: true}))}
	defer cpu.Backend.Close()
	gpu.Memory = 2 << 20 // which makes several chunks

	// The later members are deficient tables in uneven units.
	a, b := randomBatch(members, rows, cols), randomBatch(members, rows, 2)
	for row := range slices.Chunk(a.Float64s()[plain*rows*cols:], cols) {
		for j := range row {
			row[j] *= math.Pow(7, float64(j))
		}
		row[0] = row[3] + row[5]
	}
	a.Float64s()[spoilt*rows*cols] = math.NaN()

	for name, solve := range map[string]func(linalg.Solver) (linalg.Batch, error){
		"Ridge": func(s linalg.Solver) (linalg.Batch, error) {
			fit, err := s.Ridge(t.Context(), a, b, 0)
			return fit.X, err
		},
		"RidgePath": func(s linalg.Solver) (linalg.Batch, error) {
			path, err := s.RidgePath(t.Context(), a, b, []float64{0.1, 1}, linalg.KeepAll)
			return path.LeaveOneOut, err
		},
	} {
		got, err := solve(gpu)
		if failure, ok := errors.AsType[*linalg.BatchError](err); !ok || !slices.Equal(failure.Failed, []int{spoilt}) {
			t.Fatalf("%s: %v", name, err)
		}
		want, _ := solve(cpu)
		sameBits := map[bool]int{} // by whether the member is a table
		for i := range members {
			if i != spoilt {
				near(t, name, got.Matrix(i), want.Matrix(i), 1e-9)
			}
			if slices.Equal(got.Matrix(i).RawMatrix().Data, want.Matrix(i).RawMatrix().Data) {
				sameBits[i >= plain]++
			}
		}
		// A path takes the tables through their SVD together, so they stay.
		handedOver := sameBits[true] >= members-plain-1
		if handedOver != (name == "Ridge") || sameBits[false] > plain/2 {
			t.Errorf("%s: %d tables and %d plain members have the host's bits", name, sameBits[true], sameBits[false])
		}
	}
}
