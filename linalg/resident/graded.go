package resident

import (
	"cmp"
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// An ordinary SVD errs by ε·σ₁, which swamps a small column beside a large one. This
// one errs in each column by ε times that column's own size D, in three steps:
//
//  1. The SVD of A·D⁻¹ gives the rank r, and A = U·M·D, where M is r×n.
//  2. If r < n, Z is an orthonormal basis of the rows of M·D, where the minimum norm lies.
//  3. The r×r core M·D·Z is decomposed one band of singular values at a time.

// A scaledSVD is A = left·diag(sigma)·rows·diag(scales), for one member.
type scaledSVD struct {
	left, rows    backend.Matrix
	sigma, scales []float64
	err           error
}

// newScaledSVD decomposes a with its columns divided by the scales. A column of scale 0 is zero.
func newScaledSVD(s *backend.Scope, a backend.Matrix, scales []float64) scaledSVD {
	divisors := make([]float64, len(scales))
	for j, scale := range scales {
		divisors[j] = cmp.Or(scale, 1)
	}
	scaled := newInLayout(s, a, 1)
	defer s.Free(scaled)
	s.Divide(scaled, a, rowOf(s, divisors))
	left, sigma, rows, reports := ThinSVD(s, scaled, true, Options{})
	return scaledSVD{left: left, rows: rows, sigma: s.Values(sigma), scales: scales, err: reports[0].Err}
}

// gradedSystem fills u and vt with the singular vectors of one member's a, and zeros beyond its rank.
func (p problem) gradedSystem(parent *backend.Scope, m *member, a, u, vt backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	s.Fill(u, 0)
	s.Fill(vt, 0)
	m.sigma = make([]float64, u.Cols())

	f := newScaledSVD(s, a, m.columns.scales)
	rank, floor := p.unitRank(s, m, a, &f)
	if rank == 0 || f.err != nil {
		p.keep(m, 0, f.err)
		return
	}
	// Large offsets leave small columns, which are resolved better at their own size.
	if m.columns.mostlyOffset() {
		centred := newScaledSVD(s, a, m.columns.centred())
		arithmetic := p.arithmeticNoise() * centred.sigma[0]
		if centred.err == nil && countAbove(centred.sigma, arithmetic) == rank {
			f, floor = centred, arithmetic
		}
	}
	rows := f.rows.RowRange(0, rank)
	s.Multiply(rows, rows, rowOf(s, f.sigma[:rank]).T())

	var basis backend.Matrix // Zᵀ
	if rank < a.Cols() {
		negligible := negligibleEntry(a, rank, floor, f.sigma[0], f.sigma[rank-1])
		basis, m.Err = rowBasis(s, rows, f.scales, negligible)
	}
	s.Multiply(rows, rows, rowOf(s, f.scales))
	core := rows
	if present(basis) {
		core = s.Product(rows, basis.T())
	}
	coreU, coreV, err := decomposeByBands(s, core, m.sigma[:rank], spreadUnder(f.scales, 0), m.lambda)
	s.Gemm(1, f.left.ColRange(0, rank), coreU, 0, u.ColRange(0, rank))
	if present(basis) {
		s.Gemm(1, coreV.T(), basis, 0, vt.RowRange(0, rank))
	} else {
		s.Copy(vt, coreV.T())
	}
	p.keep(m, countAbove(m.sigma[:rank], 0), cmp.Or(m.Err, err))
}

// bandWidth is the range of singular values that one SVD is trusted with.
const bandWidth = 1e3

// decomposeByBands returns C = U·diag(sigma)·Vᵀ for a square C whose columns differ
// in size by about the given factor. Of each SVD it keeps the leading band. The other
// right vectors are cleared of what C magnifies into that band, and decomposed again.
// It ends at a band that reaches √λ, since a penalty outweighs the errors of the values below.
func decomposeByBands(s *backend.Scope, c backend.Matrix, sigma []float64, spread, lambda float64) (
	u, v backend.Matrix, err error,
) {
	n := c.Rows()
	u, values, vt, reports := ThinSVD(s, c, true, Options{})
	v, err = vt.T(), reports[0].Err
	copy(sigma, s.Values(values))
	sweeps := 1 + int(math.Log10(min(spread, math.MaxFloat64))/12) // each gains at least 12 digits
	for done := 0; sigma[done] > 0 && err == nil && s.Err() == nil; {
		top := sigma[done]
		done += countAbove(sigma[done:], top/bandWidth)
		if done == n || square(top/bandWidth) <= lambda {
			break
		}
		t := s.Nested()
		restU, restV := u.ColRange(done, n), v.ColRange(done, n)
		kept := rowOf(t, sigma[:done]).T()
		for range sweeps {
			leak := t.Product(u.ColRange(0, done).T(), t.Product(c, restV))
			t.Divide(leak, leak, kept)
			t.Gemm(-1, v.ColRange(0, done), leak, 1, restV)
		}
		left, values, rightT, reports := ThinSVD(t, t.Product(restU.T(), t.Product(c, restV)), true, Options{})
		t.Copy(restU, t.Product(restU, left))
		t.Copy(restV, t.Product(restV, rightT.T()))
		copy(sigma[done:], t.Values(values))
		err = reports[0].Err
		t.Close()
	}
	return u, v, err
}
