package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// The W that a Gram matrix gives is rough. It is refined, checked and cleared of noise against A itself.

// nullVectors returns the new [−W; I], in the order of A's columns.
func (c basicColumns) nullVectors(s *backend.Scope) backend.Matrix {
	n := len(c.order)
	null := s.New(backend.Float64, 1, n, c.w.Cols())
	defer s.Free(null)
	s.Affine(null.RowRange(0, c.rank()), -1, c.w, 0)
	s.Copy(null.RowRange(c.rank(), n), identity(s, backend.Float64, 1, c.w.Cols()))
	return gatherRows(s, null, c.places)
}

// leavesMoreThan reports whether a sample shows that Z leaves far more of the dependent columns, each beside its length.
func (p problem) leavesMoreThan(parent *backend.Scope, c basicColumns, level float64) bool {
	const far = 64
	if c.w.Cols() <= probeWidth { // all of them cost no more
		return false
	}
	s := parent.Nested()
	defer s.Close()
	mixture := newProbe(s, backend.Float64, c.w.Cols(), 1)
	s.Divide(mixture, mixture, gatherRows(s, p.units(s).T(), c.order[c.rank():]))
	rest := s.Product(p.tall, s.Product(c.nullVectors(s), mixture))
	return !(rowLengths(s, rest.T())[0] <= far*level*math.Sqrt(float64(c.w.Cols())))
}

// sharpenCoefficients refines W against A, unless its error of ε·κ² is far below the rounding of the data.
func (p problem) sharpenCoefficients(parent *backend.Scope, c basicColumns, condition float64) {
	arithmetic := p.arithmetic()
	if p.cutsRounding(p.members[0]) && condition <= arithmetic.harmlessOnceRounded(p.task.data) {
		return
	}
	for range arithmetic.refinements(condition) {
		s := parent.Nested()
		null := c.nullVectors(s)
		gradient := s.Like(null)
		s.TakeRoundTrip(p.tall, backend.RoundTrip{Alpha: 1, X: null, Y: gradient})
		change := gatherRows(s, gradient, c.order[:c.rank()])
		solveGram(s, c.r, change)
		s.Add(c.w, 1, c.w, 1, change)
		s.Close()
	}
}

// clearCoefficients reports whether what Z leaves of A is noise. It then clears each entry of W that so much
// noise could have made, which would otherwise tie a long column to a short one.
func (p problem) clearCoefficients(parent *backend.Scope, c basicColumns, level noiseLevel) bool {
	s := parent.Nested()
	defer s.Close()
	m, null := p.members[0], c.nullVectors(s)
	rests := rowLengths(s, s.Product(p.tall, null).T())
	dropped := 0.0
	for at, rest := range rests {
		dropped = math.Hypot(dropped, rest/m.scale(c.order[c.rank()+at]))
	}
	if !(dropped <= level.under(m.lambda)) || dropped > level.arithmetic && !p.hidesNothing(s) {
		return false
	}

	// A change e in a dependent column moves its coefficient i by up to |e| times the length of row i of R⁻¹.
	rounding := p.entryRounding(m)
	s.Multiply(null, null, p.units(s).T())
	terms, gains := rowLengths(s, null.T()), inverseRowLengths(s, c.r)
	w := s.Values(c.w)
	for i, gain := range gains {
		row := piece(w, i, len(rests))
		for j, entry := range row {
			if math.Abs(entry) <= gain*max(rests[j], rounding*terms[j]/2) {
				row[j] = 0
			}
		}
	}
	s.Upload(c.w, backend.HostOf(w, 1, c.w.Rows(), c.w.Cols()))
	return true
}

// inverseRowLengths estimates those of R⁻¹, usually to within a third.
func inverseRowLengths(s *backend.Scope, r backend.Matrix) []float64 {
	const probes = 16
	image := newProbe(s, backend.Float64, r.Rows(), probes)
	s.SolveUpper(r, image)
	s.Affine(image, 1/math.Sqrt(probes), image, 0)
	return rowLengths(s, image)
}
