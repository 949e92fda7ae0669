package denoise

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// The low-rank update solves for Y = X + A by factoring only the noise, which is
// well conditioned and the same for every rank. With the problem scaled to η = 1:
//
//	N ≥ d:  G = AAᵀ + μI,  J = [U, AV],   Q = G⁻¹J,   D = diag(0, I)
//	N < d:  G = AᵀA + μI,  J = [AᵀU, V],  Q = AG⁻¹J,  D = diag(I, 0)
//
//	[Z₁; Z₂] = (JᵀG⁻¹J + [0, Σ⁻¹; Σ⁻¹, 0] − D)⁻¹ [I; 0]
//	(I − M)ᵀ = Σ⁻¹Z₂,   W⊥ = the part of ZᵀQᵀ outside U

// noiseSolves holds the large part of that for one shift μ, at the largest rank R
// that needs it, with a member for each N.
type noiseSolves struct {
	shift  float64
	needed []bool         // by member
	inner  backend.Matrix // JᵀG⁻¹J, 2R×2R, float64
	// qt is the two halves of Qᵀ, each R×d. They lie apart, so that one product can serve several members.
	qt [2]backend.Matrix
}

// store takes a member's 2R×d Qᵀ.
func (n *noiseSolves) store(s *backend.Scope, member int, qt backend.Matrix) {
	rank := qt.Rows() / 2
	s.Copy(n.qt[0].Member(member), qt.RowRange(0, rank))
	s.Copy(n.qt[1].Member(member), qt.RowRange(rank, 2*rank))
}

// shiftsAtOnce bounds the memory of a sweep over ridge; each group draws the noise again.
const shiftsAtOnce = 4

func (t *trial) runUpdates(parent *backend.Scope) {
	var shifts []float64
	rank := 0
	for _, l := range t.worker.layers {
		if len(t.spans(l, byUpdate)) > 0 {
			shifts = append(shifts, l.shift())
		}
		// R is that of the whole grid, wanted or not, so that a resumed trial has the same rounding.
		if l.stack == t.worker.numeric && 4*l.rank <= min(t.sweep.dim, slices.Max(t.sweep.ns)) {
			rank = max(rank, l.rank)
		}
	}
	slices.Sort(shifts)
	for group := range slices.Chunk(slices.Compact(shifts), shiftsAtOnce) {
		s := parent.Nested()
		solves := make([]*noiseSolves, len(group))
		for i, shift := range group {
			solves[i] = t.newNoiseSolves(s, shift, rank)
		}
		t.solveNoiseBelow(s, solves, rank)
		t.solveNoiseAbove(s, solves, rank)
		for _, solved := range solves {
			for _, p := range t.updatesAt(solved.shift) {
				t.solve(s, p, byUpdate, func(s *backend.Scope, p span) denoisers { return t.update(s, p, solved) })
			}
		}
		s.Close()
	}
}

func (t *trial) newNoiseSolves(s *backend.Scope, shift float64, rank int) *noiseSolves {
	members := len(t.sweep.ns)
	solves := &noiseSolves{
		shift:  shift,
		needed: make([]bool, members),
		inner:  s.New(backend.Float64, members, 2*rank, 2*rank),
	}
	for half := range solves.qt {
		solves.qt[half] = s.New(t.sweep.precision, members, rank, t.sweep.dim)
	}
	for _, p := range t.updatesAt(shift) {
		for member := p.lo; member < p.hi; member++ {
			solves.needed[member] = true
		}
	}
	return solves
}

// updatesAt returns the spans that are computed by the update at a shift.
func (t *trial) updatesAt(shift float64) (spans []span) {
	for _, l := range t.worker.layers {
		if l.shift() == shift {
			spans = append(spans, t.spans(l, byUpdate)...)
		}
	}
	return spans
}

// update does the small part, for all members of a span at once.
func (t *trial) update(s *backend.Scope, p span, solved *noiseSolves) denoisers {
	r, stride := p.rank, solved.inner.Rows()/2
	below := p.members[p.lo].n < t.sweep.dim
	inner := solved.inner.Members(p.lo, p.hi)
	inverse := p.perComponent(s, func(sigma float64) float64 { return 1 / sigma })
	core := s.New(backend.Float64, p.size(), 2*r, 2*r)
	for i := range 2 {
		for j := range 2 {
			block := core.Block(i*r, j*r, r, r)
			s.Copy(block, inner.Block(i*stride, j*stride, r, r))
			if i != j {
				s.Add(block.Diagonal(), 1, block.Diagonal(), 1, inverse)
			} else if below == (i == 0) {
				addToDiagonal(s, block, -1)
			}
		}
	}
	z := s.New(backend.Float64, p.size(), 2*r, r)
	s.Fill(z, 0)
	s.Fill(z.Diagonal(), 1)
	s.SolveMarking(core, z, t.ledger.verdicts(p))
	errorT := s.New(backend.Float64, p.size(), r, r)
	s.Multiply(errorT, z.RowRange(r, 2*r), inverse.T())

	// The first block row of the system gives UᵀQZ: it is Mᵀ, plus Z₁ when N < d.
	insideT := identityMinus(s, errorT)
	if below {
		s.Add(insideT, 1, insideT, 1, z.RowRange(0, r))
	}
	z = in(s, t.sweep.precision, z)
	leading := func(m backend.Matrix) backend.Matrix { return m.Members(p.lo, p.hi).RowRange(0, r) }
	across := s.Product(z.RowRange(0, r).T(), leading(solved.qt[0]))
	s.Gemm(1, z.RowRange(r, 2*r).T(), leading(solved.qt[1]), 1, across)
	s.Gemm(-1, in(s, t.sweep.precision, insideT).T(), leading(p.ut), 1, across)
	return denoisers{errorT: errorT, leakage: in(s, backend.Float64, outer(s, across)), across: across}
}
