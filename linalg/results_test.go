package linalg_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ridgeless/ridgeless/linalg"
)

// gappedRoom returns a column-major batch with a gap after every entry, in memory full of a marker.
func gappedRoom(like linalg.Batch) (room linalg.Batch, memory []float64) {
	members, rows, cols := like.Shape()
	memory = slices.Repeat([]float64{gapMarker}, 2*members*rows*cols)
	return linalg.FromStrided(memory, [3]int{members, rows, cols}, [3]int{2 * rows * cols, 2, 2 * rows}), memory
}

const gapMarker = -12345

// New results are not cleared, so every route must write all of them and read none first.
func TestResultsDoNotDependOnWhatTheirRoomHeld(t *testing.T) {
	device := open()
	defer device.Close()
	random := rand.New(rand.NewPCG(1, 2))
	normals := func(members, rows, cols int) linalg.Batch {
		values := make([]float64, members*rows*cols)
		for i := range values {
			values[i] = random.NormFloat64()
		}
		return linalg.FromSlice(values, members, rows, cols)
	}
	for _, shape := range [][3]int{{8, 3, 1}, {3, 300, 1}, {3, 300, 4}, {600, 5, 2}, {70, 90, 3}, {90, 70, 100}} {
		m, n, k := shape[0], shape[1], shape[2]
		a, b := normals(3, m, n), normals(3, m, k)
		entries := a.Float64s()
		clear(entries[:m*n])         // a member of zeros
		clear(entries[m*n:][:m*n/2]) // and one that may be deficient
		a = linalg.FromSlice(entries, 3, m, n)
		for name, call := range map[string]func(linalg.Solver) (linalg.Solution, error){
			"Pinv":          func(s linalg.Solver) (linalg.Solution, error) { return s.Pinv(t.Context(), a) },
			"least squares": func(s linalg.Solver) (linalg.Solution, error) { return s.Ridge(t.Context(), a, b, 0) },
			"ridge":         func(s linalg.Solver) (linalg.Solution, error) { return s.Ridge(t.Context(), a, b, 1) },
		} {
			solver := linalg.Solver{Backend: device}
			want := must(call(solver)).X
			members, rows, cols := want.Shape()
			room := linalg.FromSlice(slices.Repeat([]float64{math.NaN()}, members*rows*cols), members, rows, cols)
			if got := must(call(solver.Into(room))).X; !slices.Equal(got.Float64s(), want.Float64s()) {
				t.Errorf("%s of %v differs in room that held NaN", name, shape)
			}
		}
	}
}

func TestIntoFillsStridedRoomAndNothingElse(t *testing.T) {
	device := open()
	defer device.Close()
	random := rand.New(rand.NewPCG(1, 2))
	data := make([]float64, 5*7*4)
	for i := range data {
		data[i] = random.NormFloat64()
	}
	data[2*7*4] = math.NaN() // member 2 fails
	a := linalg.FromStrided(data, [3]int{5, 7, 3}, [3]int{28, 4, 1})
	b := linalg.FromStrided(data[3:], [3]int{5, 7, 1}, [3]int{28, 4, 1})

	calls := map[string]func(linalg.Solver) ([]linalg.Batch, error){
		"Pinv": func(s linalg.Solver) ([]linalg.Batch, error) {
			fit, err := s.Pinv(t.Context(), a)
			return []linalg.Batch{fit.X}, err
		},
		"Ridge": func(s linalg.Solver) ([]linalg.Batch, error) {
			fit, err := s.Ridge(t.Context(), a, b, 0.5)
			return []linalg.Batch{fit.X}, err
		},
		"SVD": func(s linalg.Solver) ([]linalg.Batch, error) {
			f, err := s.SVD(t.Context(), a)
			return []linalg.Batch{f.U, f.S, f.Vt}, err
		},
		"RidgePath": func(s linalg.Solver) ([]linalg.Batch, error) {
			path, err := s.RidgePath(t.Context(), a, b, []float64{0, 1}, linalg.KeepAll)
			return append(path.X, path.LeaveOneOut, path.GCV), err
		},
	}
	same := func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }
	for name, call := range calls {
		solver := linalg.Solver{Backend: device, Intercept: true, Memory: 1 << 13}
		want, _ := call(solver)
		room, memories := make([]linalg.Batch, len(want)), make([][]float64, len(want))
		for i := range want {
			room[i], memories[i] = gappedRoom(want[i])
		}
		_, err := call(solver.Into(room...))
		var partial *linalg.BatchError
		if !errors.As(err, &partial) || !slices.Equal(partial.Failed, []int{2}) {
			t.Fatalf("%s: %v", name, err)
		}
		for i := range want {
			if !slices.EqualFunc(room[i].Float64s(), want[i].Float64s(), same) {
				t.Errorf("%s: result %d is %v, not %v", name, i, room[i].Float64s(), want[i].Float64s())
			}
			for pair := range slices.Chunk(memories[i], 2) {
				if pair[1] != gapMarker {
					t.Fatalf("%s: result %d was written between its entries", name, i)
				}
			}
		}
	}
}

func TestIntoRefusesRoomThatDoesNotServe(t *testing.T) {
	device := open()
	defer device.Close()
	a := linalg.FromSlice([]float64{1, 2, 3, 4}, 1, 2, 2)
	square := func() linalg.Batch { return linalg.FromSlice(make([]float64, 4), 1, 2, 2) }
	u, s := square(), linalg.FromSlice(make([]float64, 2), 1, 1, 2)
	for want, room := range map[string][]linalg.Batch{
		"give a batch for each": {u, s},
		"it is empty":           {u, s, {}},
		"of shape [1 1 2]":      {u, square(), square()},
		"is float32":            {u, s, linalg.FromSlice(make([]float32, 4), 1, 2, 2)},
		"may coincide":          {u, s, linalg.FromStrided(make([]float64, 4), [3]int{1, 2, 2}, [3]int{0, 1, 1})},
		"within an input":       {u, s, a.T()},
		"another result":        {u, s, u},
	} {
		_, err := linalg.Solver{Backend: device}.Into(room...).SVD(t.Context(), a)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
