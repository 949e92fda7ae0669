package linalg_test

import (
	"fmt"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// checkView checks that the view holds want, for the host and for a solver.
func checkView(t *testing.T, s linalg.Solver, name string, view linalg.Batch, want ...mat.Matrix) {
	t.Helper()
	rows, _ := want[0].Dims()
	got := must(s.Ridge(t.Context(), batchOf(view.Precision(), eye(rows)), view, 0)).X
	inverses, wantInverses := must(s.Pinv(t.Context(), view)).X, must(s.Pinv(t.Context(), batchOf(view.Precision(), want...))).X
	for i := range want {
		if !mat.Equal(view.Matrix(i), want[i]) || !mat.Equal(got.Matrix(i), want[i]) {
			t.Errorf("%s: member %d is misread", name, i)
		}
		near(t, name, inverses.Matrix(i), wantInverses.Matrix(i), 1e3*view.Precision().Epsilon())
	}
}

func TestGonumMatrices(t *testing.T) {
	s, whole := newSolver(t), gaussian(seeded(1), 6, 5)
	for name, m := range map[string]mat.Matrix{
		"dense": whole, "transposed": whole.T(), "slice": whole.Slice(1, 5, 2, 5), "transposed slice": whole.Slice(1, 5, 2, 5).T(),
		"column": whole.ColView(2), "row": whole.RowView(2).T(), "transposed vector": whole.ColView(2).(*mat.VecDense).TVec(),
		"symmetric": mat.NewSymDense(2, []float64{1, 2, 99, 3}), "triangular": mat.NewTriDense(2, mat.Upper, []float64{1, 2, 99, 3}).T(),
	} {
		checkView(t, s, name, linalg.FromMatrix(m), m)
	}
	if &linalg.FromMatrix(whole).Float64s()[0] != &whole.RawMatrix().Data[0] {
		t.Error("a dense matrix was copied")
	}
}

func TestTensors(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		s.Memory = 1 // one member at a time
		whole := func() *tensor.Dense {
			return batchOf(p, gaussian(seeded(1), 5, 6), gaussian(seeded(2), 5, 6), gaussian(seeded(3), 5, 6), gaussian(seeded(4), 5, 6)).Tensor()
		}
		slice := func(of *tensor.Dense, slices ...tensor.Slice) *tensor.Dense {
			return must(of.Slice(slices...)).(*tensor.Dense)
		}
		transpose := func(of *tensor.Dense, axes ...int) *tensor.Dense { return must(of, of.T(axes...)) }
		for name, view := range map[string]*tensor.Dense{
			"plain": whole(), "transposed": transpose(whole(), 0, 2, 1), "batch last": transpose(whole(), 2, 0, 1),
			"sliced":            slice(whole(), tensor.S(1, 3), tensor.S(1, 4), tensor.S(2, 6)),
			"stepped":           slice(whole(), tensor.S(0, 4, 2), nil, tensor.S(1, 6, 2)),
			"sliced transposed": slice(transpose(whole(), 1, 2, 0), tensor.S(1, 4), tensor.S(2, 5)),
			"transposed slice":  transpose(slice(whole(), nil, tensor.S(1, 4)), 0, 2, 1),
			"one member":        slice(whole(), tensor.S(2)),
			"vector":            slice(whole(), tensor.S(2), nil, tensor.S(3)),
			"column-major":      tensor.New(tensor.WithShape(4, 5, 6), tensor.AsFortran(whole().Data())),
		} {
			shape := map[int][]int{1: {1, view.Shape()[0], 1}, 2: append([]int{1}, view.Shape()...), 3: view.Shape()}[view.Dims()]
			var want []mat.Matrix
			for k := range shape[0] {
				m := mat.NewDense(shape[1], shape[2], nil)
				m.Apply(func(i, j int, _ float64) float64 {
					entry := must(view.At(map[int][]int{1: {i}, 2: {i, j}, 3: {k, i, j}}[view.Dims()]...))
					if single, ok := entry.(float32); ok {
						return float64(single)
					}
					return entry.(float64)
				}, m)
				want = append(want, m)
			}
			checkView(t, s, name, linalg.FromTensor(view), want...)
		}
	})
}

func TestUnusableTensors(t *testing.T) {
	for want, view := range map[string]*tensor.Dense{
		"empty":      nil,
		"reshape it": tensor.New(tensor.Of(tensor.Float64), tensor.WithShape(2, 2, 2, 2)),
		"convert it": tensor.New(tensor.Of(tensor.Int), tensor.WithShape(2, 2)),
		"masked":     tensor.New(tensor.WithBacking([]float64{1, 2}, []bool{true, false})),
	} {
		if err := second(newSolver(t).SVD(t.Context(), linalg.FromTensor(view))); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
