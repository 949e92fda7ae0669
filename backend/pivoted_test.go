package backend

import (
	"slices"
	"testing"
)

func TestGatherColumns(t *testing.T) {
	s := cpuScope(t.Context(), t, 0)
	order, want := []int{2, 0, 1, 1}, []float64{3, 1, 2, 2, 6, 4, 5, 5}
	for _, precision := range []Precision{Float64, Float32} {
		byRows := s.FromValues(precision, 1, 2, 3, []float64{1, 2, 3, 4, 5, 6})
		byColumns := s.Clone(precision, byRows.T()).T()
		asMembers := s.New(precision, 1, 2, 4)
		s.gatherAsMembers(asMembers, byRows, order)
		for _, gathered := range []Matrix{s.GatherColumns(byRows, order), s.GatherColumns(byColumns, order), asMembers} {
			if got := s.Values(gathered); !slices.Equal(got, want) {
				t.Errorf("%v: got %v, error %v", precision, got, s.Err())
			}
		}
	}
	s.GatherColumns(s.New(Float64, 1, 2, 2), []int{2})
	if s.Err() == nil {
		t.Error("a column outside the matrix was accepted")
	}
}

func TestPivotedCholeskyReadsOnlyTheLowerTriangle(t *testing.T) {
	s := cpuScope(t.Context(), t, 0)
	values := []float64{1, 99, 99, 2, 4, 99, 1, 2, 2}
	gram := s.FromValues(Float64, 1, 3, 3, values)
	order, r := s.PivotedCholesky(gram, []float64{1e-9, 1e-9, 1e-9}, 0)
	if !slices.Equal(order, []int{1, 2, 0}) || !slices.Equal(s.Values(r), []float64{2, 1, 1, 0, 1, 0}) {
		t.Errorf("order %v, R = %v, error %v", order, s.Values(r), s.Err())
	}
	if !slices.Equal(s.Values(gram), values) {
		t.Error("the matrix was changed")
	}
}
