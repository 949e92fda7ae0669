package resident

import (
	"cmp"

	"github.com/ridgeless/ridgeless/backend"
)

// An ordinary SVD errs by ε·σ₁, which swamps a small column beside a large one. This
// one errs in each column by ε times that column's own size D, in three steps:
//
//  1. The SVD of A·D⁻¹ gives the rank r, and A = U·M·D, where M is r×n.
//  2. If r < n, Z is an orthonormal basis of the rows of M·D, where the minimum norm lies.
//  3. The r×r core M·D·Z is decomposed one band of singular values at a time.

// A scaledSVD is A = left·diag(sigma)·rows·diag(scales), for each member of a batch.
type scaledSVD struct {
	left, rows backend.Matrix
	each       []*unitSpectrum
}

// A unitSpectrum is the part of that which the host holds for one member. A column of scale 0 is zero.
type unitSpectrum struct {
	member        *member
	sigma, scales []float64
	err           error
	// rank counts the values above floor, and resolved those above the noise of the arithmetic alone.
	rank, resolved int
	floor          float64
}

func (e *unitSpectrum) ownScales() []float64 { return e.scales }

// divisors returns the scales, with ones for the zeros.
func (e *unitSpectrum) divisors() []float64 { return asDivisors(e.scales) }

// newScaledSVD decomposes each member of a with its columns divided by the scales, and fills its sigma.
func newScaledSVD(s *backend.Scope, a backend.Matrix, each []*unitSpectrum) scaledSVD {
	scaled := newInLayout(s, a, len(each))
	defer s.Free(scaled)
	s.Divide(scaled, a, rowsOf(s, each, (*unitSpectrum).divisors))
	left, sigma, rows, reports := ThinSVD(s, scaled, true, Options{})
	values := s.Values(sigma)
	for i, e := range each {
		e.sigma, e.err = piece(values, i, sigma.Cols()), reports[i].Err
	}
	return scaledSVD{left: left, rows: rows, each: each}
}

// gather returns the decompositions of the chosen members.
func (f scaledSVD) gather(s *backend.Scope, chosen group[*unitSpectrum]) scaledSVD {
	return scaledSVD{left: chosen.gather(s, f.left), rows: chosen.gather(s, f.rows), each: chosen.items}
}

// scatter puts back the factors of a part that came from gather.
func (f scaledSVD) scatter(s *backend.Scope, chosen selection, part scaledSVD) {
	chosen.scatter(s, f.left, part.left)
	chosen.scatter(s, f.rows, part.rows)
}

// replace does so for a part whose factors are new.
func (f scaledSVD) replace(s *backend.Scope, chosen selection, part scaledSVD) {
	chosen.replace(s, f.left, part.left)
	chosen.replace(s, f.rows, part.rows)
}

func membersOf(each []*unitSpectrum) []*member {
	return collect(each, func(e *unitSpectrum) *member { return e.member })
}

// gradedSystem fills u and vt with the singular vectors of the members' a, and zeros beyond each rank.
func (p problem) gradedSystem(s *backend.Scope, members []*member, a, u, vt backend.Matrix) {
	f := newScaledSVD(s, a, collect(members, func(m *member) *unitSpectrum {
		m.sigma = make([]float64, u.Cols())
		return &unitSpectrum{member: m, scales: m.columns.scales}
	}))
	p.findUnitRanks(s, a, f)
	p.resolveOffsets(s, a, f)
	for rank, chosen := range groupsOf(f.each, func(e *unitSpectrum) int { return e.rank }) {
		t := s.Nested()
		partU, partVt := chosen.room(t, u), chosen.room(t, vt)
		t.Fill(partU, 0)
		t.Fill(partVt, 0)
		if rank > 0 && t.Err() == nil {
			f.gather(t, chosen).unscale(t, partU.ColRange(0, rank), partVt.RowRange(0, rank))
		}
		chosen.scatter(t, u, partU)
		chosen.scatter(t, vt, partVt)
		t.Close()
	}
	for _, e := range f.each {
		p.keep(e.member, countAbove(e.member.sigma[:e.rank], 0), e.err)
	}
}

// resolveOffsets decomposes again the members whose large offsets leave small columns, which are resolved better at their own size.
func (p problem) resolveOffsets(parent *backend.Scope, a backend.Matrix, f scaledSVD) {
	offset := groupWhere(f.each, func(e *unitSpectrum) bool { return e.rank > 0 && e.member.columns.mostlyOffset() })
	if offset.empty() {
		return
	}
	s := parent.Nested()
	defer s.Close()
	centred := newScaledSVD(s, offset.gather(s, a), collect(offset.items, func(e *unitSpectrum) *unitSpectrum {
		return &unitSpectrum{member: e.member, scales: e.member.columns.centred(), rank: e.rank}
	}))
	var from, to selection
	for at, i := range offset.indices() {
		e := centred.each[at]
		e.floor = p.arithmeticNoise() * e.sigma[0]
		if e.err == nil && countAbove(e.sigma, e.floor) == e.rank {
			from.runs, to.runs, f.each[i] = extend(from.runs, at), extend(to.runs, i), e
		}
	}
	if !from.empty() {
		f.replace(s, to, centred.gather(s, group[*unitSpectrum]{selection: from}))
	}
}

// unscale takes members of one rank through the last two steps. It fills that many singular vectors, and overwrites f.
func (f scaledSVD) unscale(s *backend.Scope, u, vt backend.Matrix) {
	rank, n := vt.Rows(), vt.Cols()
	rows := f.rows.RowRange(0, rank)
	s.Multiply(rows, rows, rowsOf(s, f.each, func(e *unitSpectrum) []float64 { return e.sigma[:rank] }).T())

	scales := collect(f.each, (*unitSpectrum).ownScales)
	var basis backend.Matrix // Zᵀ
	errs := make([]error, len(f.each))
	if rank < n {
		basis, errs = rowBasis(s, rows, scales, collect(f.each, func(e *unitSpectrum) float64 {
			return negligibleEntry(u.Rows(), n, rank, e.floor, e.sigma[0], e.sigma[rank-1])
		}))
	}
	s.Multiply(rows, rows, rowsOf(s, f.each, (*unitSpectrum).ownScales))
	core := rows
	if present(basis) {
		core = s.Product(rows, basis.T())
	}

	bandings := collect(f.each, func(e *unitSpectrum) *banding {
		return newBanding(e.member.sigma[:rank], spreadUnder(e.scales, 0), e.member.lambda)
	})
	coreU, coreV := decomposeByBands(s, core, bandings)
	s.Gemm(1, f.left.ColRange(0, rank), coreU, 0, u)
	if present(basis) {
		s.Gemm(1, coreV.T(), basis, 0, vt)
	} else {
		s.Copy(vt, coreV.T())
	}
	for i, e := range f.each {
		e.err = cmp.Or(errs[i], bandings[i].err)
	}
}
