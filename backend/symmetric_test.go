package backend

import (
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestSymmetricProductAgreesWithGemm(t *testing.T) {
	for _, p := range []Precision{Float64, Float32} {
		for _, n := range []int{40, 600} { // within the cache, and beyond it
			s := cpuScope(t.Context(), t, 0)
			half, a, x := s.New(p, 1, n, n), s.New(p, 1, n, n), s.New(p, 1, n, 3)
			s.FillNormal(half, Stream{Role: 1}, 0, 1)
			s.FillNormal(x, Stream{Role: 2}, 0, 1)
			s.Add(a, 1, half, 1, half.T())

			got, want := s.New(p, 1, n, 3), s.New(p, 1, n, 3)
			s.SymmetricProduct(-0.5, a, x, got)
			s.Gemm(-0.5, a, x, 0, want)
			if gap := floats.Distance(s.Values(got), s.Values(want), 2); s.Err() != nil ||
				gap > 16*p.Epsilon()*floats.Norm(s.Values(want), 2) {
				t.Errorf("%v, n = %d: off by %g, with error %v", p, n, gap, s.Err())
			}
		}
	}
}

func TestSymmetricProductRefusesOtherShapes(t *testing.T) {
	for name, shapes := range map[string][3][3]int{
		"an oblong A": {{1, 4, 3}, {1, 4, 2}, {1, 4, 2}},
		"a short X":   {{1, 4, 4}, {1, 3, 2}, {1, 4, 2}},
		"a narrow Y":  {{1, 4, 4}, {1, 4, 2}, {1, 4, 1}},
		"a batch":     {{2, 4, 4}, {2, 4, 2}, {2, 4, 2}},
	} {
		s := cpuScope(t.Context(), t, 0)
		var operands [3]Matrix
		for i, shape := range shapes {
			operands[i] = s.New(Float64, shape[0], shape[1], shape[2])
		}
		if s.SymmetricProduct(1, operands[0], operands[1], operands[2]); s.Err() == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
