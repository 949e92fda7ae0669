package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// The W that a Gram matrix gives is rough. It is refined, checked and cleared of noise against A itself.

// nullVectors returns the new [−W; M] in the order of A's columns. M is I, unless W has been multiplied by it.
func (c basicColumns) nullVectors(s *backend.Scope, mixture backend.Matrix) backend.Matrix {
	n := len(c.order)
	null := s.New(backend.Float64, 1, n, c.w.Cols())
	defer s.Free(null)
	s.Affine(null.RowRange(0, c.rank()), -1, c.w, 0)
	s.Copy(null.RowRange(c.rank(), n), mixture)
	return gatherRows(s, null, c.places)
}

// rehearse refines one random mixture of the null vectors. It returns the steps that W will need,
// and a sample of what they will leave of the dependent columns, each beside its length.
func (p problem) rehearse(parent *backend.Scope, c basicColumns, mostSteps int) (steps int, dropped float64) {
	s := parent.Nested()
	defer s.Close()
	mixture := newProbe(s, backend.Float64, c.w.Cols(), 1)
	s.Divide(mixture, mixture, gatherRows(s, p.units(s).T(), c.order[c.rank():]))
	one := c
	one.w = s.Product(c.w, mixture)
	measure := func() (null backend.Matrix, rest float64) {
		null = one.nullVectors(s, mixture)
		return null, rowLengths(s, s.Product(p.tall, null).T())[0]
	}
	null, dropped := measure()
	for ; steps < mostSteps; steps++ {
		p.sharpen(s, one, null)
		before := dropped
		if null, dropped = measure(); !(dropped < before/2) {
			break
		}
	}
	return steps, dropped
}

// sharpen takes a step of refinement on W, given its null vectors.
func (p problem) sharpen(s *backend.Scope, c basicColumns, null backend.Matrix) {
	gradient := s.Like(null)
	s.TakeRoundTrip(p.tall, backend.RoundTrip{Alpha: 1, X: null, Y: gradient})
	change := gatherRows(s, gradient, c.order[:c.rank()])
	solveGram(s, c.r, change)
	s.Add(c.w, 1, c.w, 1, change)
	s.Free(gradient, change)
}

// sharpenCoefficients refines W, given the κ of A₁. It reports false if that
// is likely to leave more than the noise, or to cost more than the other routes.
func (p problem) sharpenCoefficients(s *backend.Scope, c basicColumns, condition, noise float64) bool {
	const fewDependents = 8 // which cost little more than one
	m, dependents := p.members[0], c.w.Cols()
	steps := p.arithmetic().refinements(condition)
	if p.cutsRounding(m) && condition <= p.arithmetic().harmlessOnceRounded(p.task.data) {
		steps = 0
	}
	if dependents > fewDependents {
		var dropped float64
		if steps, dropped = p.rehearse(s, c, steps); !(dropped <= 4*noise) {
			return false
		}
	}
	if p.suitsTriangleOnProbation(m) && 2*steps*dependents > p.tall.Cols() { // which costs one QR
		return false
	}
	eye := identity(s, backend.Float64, 1, dependents)
	for range steps {
		null := c.nullVectors(s, eye)
		p.sharpen(s, c, null)
		s.Free(null)
	}
	return true
}

// clearCoefficients reports whether what Z leaves of A is noise. It then clears each entry of W that so much
// noise could have made, which would otherwise tie a long column to a short one.
func (p problem) clearCoefficients(parent *backend.Scope, c basicColumns, level noiseLevel) bool {
	s := parent.Nested()
	defer s.Close()
	m, null := p.members[0], c.nullVectors(s, identity(s, backend.Float64, 1, c.w.Cols()))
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
