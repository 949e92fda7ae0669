package resident

import "github.com/ridgeless/ridgeless/backend"

// triplets are the room for the factors of A = U·diag(sigma)·Vᵀ, or for their leading terms. The vectors may be absent.
type triplets struct{ u, sigma, vt backend.Matrix }

// newTriplets returns room for k terms of each member of a.
func newTriplets(s *backend.Scope, a backend.Matrix, k int, wantVectors bool) triplets {
	f := triplets{sigma: s.New(a.Precision(), a.Batch(), 1, k)}
	if wantVectors {
		f.u = s.New(a.Precision(), a.Batch(), a.Rows(), k)
		f.vt = s.New(a.Precision(), a.Batch(), k, a.Cols())
	}
	return f
}

func (f triplets) hasVectors() bool { return present(f.u) }

func (f triplets) member(i int) triplets {
	return triplets{u: memberOf(f.u, i), sigma: memberOf(f.sigma, i), vt: memberOf(f.vt, i)}
}

// fit reports whether the room is that for some leading terms of a's members.
func (f triplets) fit(a backend.Matrix) bool {
	k, most := f.sigma.Cols(), min(a.Rows(), a.Cols())
	holds := func(m backend.Matrix, rows, cols int) bool {
		return m.Batch() == a.Batch() && m.Rows() == rows && m.Cols() == cols && m.Precision() == a.Precision()
	}
	if !present(f.u) && !present(f.vt) {
		return holds(f.sigma, 1, most)
	}
	return k <= most && holds(f.sigma, 1, k) && holds(f.u, a.Rows(), k) && holds(f.vt, k, a.Cols())
}

// keepLeading copies as many terms of whole as f has room for.
func (f triplets) keepLeading(s *backend.Scope, whole triplets) {
	k := f.sigma.Cols()
	s.Copy(f.sigma, whole.sigma.ColRange(0, k))
	if f.hasVectors() {
		s.Copy(f.u, whole.u.ColRange(0, k))
		s.Copy(f.vt, whole.vt.RowRange(0, k))
	}
}

// A decomposer fills f from the members of a.
type decomposer func(f triplets, s *backend.Scope, a backend.Matrix, o Options) []Report

// redo replaces the chosen members' factors and reports by those that decompose gives for them alone.
func (f triplets) redo(parent *backend.Scope, chosen selection, a backend.Matrix, o Options, reports []Report,
	decompose decomposer,
) {
	if chosen.empty() || parent.Err() != nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	part := triplets{u: chosen.room(s, f.u), sigma: chosen.room(s, f.sigma), vt: chosen.room(s, f.vt)}
	chosen.replaceReports(reports, decompose(part, s, chosen.gather(s, a), o))
	chosen.scatter(s, f.u, part.u)
	chosen.scatter(s, f.sigma, part.sigma)
	chosen.scatter(s, f.vt, part.vt)
}
