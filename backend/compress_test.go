package backend

import (
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestCompressRowsAndQRInPlaceRebuildTheMatrix(t *testing.T) {
	s := cpuScope(t.Context(), t, 0)
	left, right := s.New(Float64, 1, 70, 3), s.New(Float64, 1, 3, 50)
	s.FillNormal(left, Stream{Role: 1}, 0, 1)
	s.FillNormal(right, Stream{Role: 2}, 0, 1)
	a := s.Product(left, right)

	c, qT := s.CompressRows(s.Clone(Float64, a), Matrix{}, a.Rows(), 1e-11, 1e-11)
	z, r := s.QRInPlace(c.T())
	rebuilt := s.New(Float64, 1, 50, 70)
	s.Expand(rebuilt, z, s.Product(r, qT))
	if c.Rows() > 32 || !floats.EqualApprox(s.Values(rebuilt.T()), s.Values(a), 1e-12) || s.Err() != nil {
		t.Errorf("C is %v, with error %v", c, s.Err())
	}
}

// QᵀA is R. The shapes take one panel, several, and slabs of rows.
func TestProjectUndoesExpand(t *testing.T) {
	s := cpuScope(t.Context(), t, 0)
	for _, shape := range [][2]int{{9, 9}, {260, 150}, {9000, 20}} {
		m, n := shape[0], shape[1]
		a, projected := s.New(Float64, 1, n, m), s.New(Float64, 1, n, n)
		s.FillNormal(a, Stream{Role: 1}, 0, 1)
		q, r := s.QRInPlace(s.Clone(Float64, a).T())
		s.Project(projected, q, a.T())
		if !floats.EqualApprox(s.Values(projected), s.Values(r), 1e-12) || s.Err() != nil {
			t.Errorf("%v: error %v", shape, s.Err())
		}
	}
}

func TestHostFactorisationsRefuseOtherLayouts(t *testing.T) {
	for name, misuse := range map[string]func(*Scope){
		"A by columns": func(s *Scope) { s.CompressRows(s.New(Float64, 1, 4, 3).T(), Matrix{}, 3, 0, 0) },
		"float32":      func(s *Scope) { s.CompressRows(s.New(Float32, 1, 4, 3), Matrix{}, 3, 0, 0) },
		"a short B":    func(s *Scope) { s.CompressRows(s.New(Float64, 1, 4, 3), s.New(Float64, 1, 3, 1), 3, 0, 0) },
		"A by rows":    func(s *Scope) { s.QRInPlace(s.New(Float64, 1, 4, 3)) },
		"a long B": func(s *Scope) {
			q, r := s.QRInPlace(s.New(Float64, 1, 3, 4).T())
			s.Project(r, q, s.New(Float64, 1, 5, 3))
		},
		"a wide A": func(s *Scope) { s.QRInPlace(s.New(Float64, 1, 4, 3).T()) },
	} {
		s := cpuScope(t.Context(), t, 0)
		if misuse(s); s.Err() == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
