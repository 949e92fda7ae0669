package denoise

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// panelRows is the most noise that exists at once when N ≥ d, in samples.
const panelRows = 2048

// panelEnd ends panels at every N ≥ d of the grid, needed or not, which fixes the rounding.
func (s *sweep) panelEnd(first int) int {
	next, _ := slices.BinarySearch(s.ns, max(first+1, s.dim))
	return min(first+panelRows, s.ns[next])
}

func anyNeeds(solves []*noiseSolves, member int) bool {
	return slices.ContainsFunc(solves, func(n *noiseSolves) bool { return n.needed[member] })
}

// solveNoiseAbove serves each N ≥ d. The noise of a larger N extends that of a
// smaller one, so AAᵀ and each N's AV accumulate over panels of samples.
func (t *trial) solveNoiseAbove(parent *backend.Scope, solves []*noiseSolves, rank int) {
	var pending []int
	for member, n := range t.sweep.ns {
		if n >= t.sweep.dim && anyNeeds(solves, member) {
			pending = append(pending, member)
		}
	}
	if len(pending) == 0 {
		return
	}
	s := parent.Nested()
	defer s.Close()
	gram, batch := t.newNoiseGram(s), t.newNoiseBatch(s, len(pending)*len(solves), rank)
	panel := s.New(t.sweep.precision, 1, min(panelRows, slices.Max(t.sweep.ns)), t.sweep.dim)
	// (AV)ᵀ accumulates where the last shift's Qᵀ will stand.
	last := solves[len(solves)-1]
	products := last.qt[1]
	for first := 0; len(pending) > 0 && s.Err() == nil; {
		end := t.sweep.panelEnd(first)
		noise := panel.RowRange(0, end-first)
		t.fillNoise(s, noise, first, 1)
		gram.add(s, noise)
		t.addProducts(s, products, pending, noise, first)
		t.spend(float64(end-first) * t.sweep.panelFlops(rank, len(pending)))
		first = end
		if end < t.sweep.ns[pending[0]] {
			continue
		}
		member := pending[0]
		pending = pending[1:]
		for _, solved := range solves {
			if !solved.needed[member] {
				continue
			}
			step := s.Nested()
			jt := step.New(t.sweep.precision, 1, 2*rank, t.sweep.dim)
			step.Copy(jt.RowRange(0, rank), t.worker.numeric.ut.Member(member).RowRange(0, rank))
			step.Copy(jt.RowRange(rank, 2*rank), products.Member(member))
			if batch != nil {
				batch.add(step, noiseSystem{solved, member}, gram.lower, jt)
			} else {
				factor := gram.factor(step, solved.shift, len(pending) == 0 && solved == last)
				solveInPlace(step, factor, jt, solved.inner.Member(member))
				solved.store(step, member, jt)
			}
			step.Close()
			t.spend(noiseSolveFlops(t.sweep.dim, rank))
		}
	}
	if batch != nil {
		batch.solve(s)
	}
}

// stackedRows is a height from which a product reads its other operand at little cost.
const stackedRows = 1024

// membersStacked returns how many members of a rank share a product.
func (s *sweep) membersStacked(rank int) int { return min(max(stackedRows/rank, 1), len(s.ns)) }

// addProducts adds to each pending member's (AV)ᵀ the share of the samples from first on, whose noise is
// given. Members are stacked by their place in the grid, needed or not, which fixes the rounding.
func (t *trial) addProducts(parent *backend.Scope, products backend.Matrix, pending []int,
	noise backend.Matrix, first int,
) {
	s := parent.Nested()
	defer s.Close()
	rank, count := products.Rows(), t.sweep.membersStacked(products.Rows())
	keep := min(float64(first), 1)
	room := s.New(noise.Precision(), 1, count*rank, noise.Rows())
	unfinished, _ := slices.BinarySearch(t.sweep.ns, max(first+1, t.sweep.dim))
	for hi := len(t.sweep.ns); hi > unfinished; hi -= count {
		lo := max(hi-count, unfinished)
		if !slices.ContainsFunc(pending, func(member int) bool { return lo <= member && member < hi }) {
			continue
		}
		vt := room.RowRange(0, (hi-lo)*rank)
		for k, sub := range t.worker.numeric.members[lo:hi] {
			s.Copy(vt.RowRange(k*rank, (k+1)*rank), sub.v.Block(first, 0, noise.Rows(), rank).T())
		}
		sums, _ := products.Members(lo, hi).Regroup(1) // a new batch is evenly spaced
		s.Gemm(1, vt, noise, keep, sums)
	}
}

// solveNoiseBelow serves each N < d. Their AᵀA are leading blocks of one matrix,
// so one Cholesky factor serves them all.
func (t *trial) solveNoiseBelow(parent *backend.Scope, solves []*noiseSolves, rank int) {
	// usable returns the largest N < d that can take this way at a shift, needed or not.
	usable := func(shift float64) (size int) {
		for _, n := range t.sweep.ns {
			if n < t.sweep.dim && t.sweep.wayFor(fitting{n: n, rank: 1, shift: shift}) == byUpdate {
				size = n
			}
		}
		return size
	}
	below, _ := slices.BinarySearch(t.sweep.ns, t.sweep.dim)
	s := parent.Nested()
	defer s.Close()
	var noise, gram backend.Matrix
	for i, solved := range solves {
		if !slices.Contains(solved.needed[:below], true) {
			continue
		}
		if noise.Rows() == 0 { // shifts rise, so the last can use the most
			noise = s.New(t.sweep.precision, 1, usable(solves[len(solves)-1].shift), t.sweep.dim)
			t.fillNoise(s, noise, 0, 1)
			gram = outer(s, noise)
			t.spend(gramFlops(noise.Rows(), t.sweep.dim))
		}
		size, forShift := usable(solved.shift), s.Nested()
		factor := t.factorShifted(forShift, gram.Block(0, 0, size, size), solved.shift, i == len(solves)-1)
		for member, n := range t.sweep.ns[:below] {
			if !solved.needed[member] {
				continue
			}
			t.solveOneBelow(s, solved, member, noise.RowRange(0, n), factor.Block(0, 0, n, n))
			t.spend(t.sweep.belowFlops(n, rank))
		}
		forShift.Close()
	}
}

// solveOneBelow fills one member, given its noise Aᵀ and the factor of G.
func (t *trial) solveOneBelow(parent *backend.Scope, solved *noiseSolves, member int, noise, factor backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	rank := solved.inner.Rows() / 2
	ut := t.worker.numeric.ut.Member(member).RowRange(0, rank)
	v := t.worker.numeric.members[member].v.ColRange(0, rank)

	jt := s.New(t.sweep.precision, 1, 2*rank, noise.Rows())
	s.Gemm(1, ut, noise.T(), 0, jt.RowRange(0, rank))
	s.Copy(jt.RowRange(rank, 2*rank), v.T())
	solveInPlace(s, factor, jt, solved.inner.Member(member))
	solved.store(s, member, s.Product(jt, noise))
}

// factorShifted returns the Cholesky factor of gram + shift·I, in gram itself if that is spare.
func (t *trial) factorShifted(s *backend.Scope, gram backend.Matrix, shift float64, spare bool) backend.Matrix {
	factor, n := gram, gram.Rows()
	if !spare {
		// Copying in bands leaves out most of the unused upper triangle.
		factor = s.Like(gram)
		for lo, band := 0, max(n/8, 256); lo < n; lo += band {
			hi := min(lo+band, n)
			s.Copy(factor.Block(lo, 0, hi-lo, hi), gram.Block(lo, 0, hi-lo, hi))
		}
	}
	addToDiagonal(s, factor, shift)
	s.CholeskyMarking(factor, t.ledger.noiseVerdict())
	return factor
}

// solveInPlace turns Jᵀ into (G⁻¹J)ᵀ, where G = L·Lᵀ, and sets inner = JᵀG⁻¹J on the way.
func solveInPlace(s *backend.Scope, l, jt, inner backend.Matrix) {
	s.SolveLower(l, jt.T())
	s.Syrk(1, in(s, backend.Float64, jt), 0, inner)
	s.MirrorLower(inner)
	s.SolveUpper(l.T(), jt.T())
}
