package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// The quickest way to diagonalise a path is by the eigenvectors of its smaller Gram matrix.

// The errors of a path through the Gram matrix are about ε·κ². These limit κ².
const (
	narrowPathLoss = 200  // in float32
	gradedPathLoss = 1e6  // where the SVD is cheap, or scaled or refitted would do far better
	evenPathLoss   = 1e10 // otherwise
)

// cheapSVD is the m·n² up to which the digits of an SVD cost next to nothing.
const cheapSVD = 1 << 20

// lossLimit returns the largest κ² for which the Gram matrix is used.
func (p path) lossLimit() float64 {
	switch {
	case p.narrow():
		return narrowPathLoss
	case p.Route == Auto:
		return mostPathLoss(p.tall.Rows(), p.tall.Cols())
	}
	return evenPathLoss
}

// mostPathLoss is that in float64, on the default route.
func mostPathLoss(long, short int) float64 {
	if float64(long)*square(float64(short)) <= cheapSVD {
		return gradedPathLoss
	}
	return evenPathLoss
}

// screen marks the members that float32 can diagonalise, at a small part of the cost of trying.
func (p path) screen(parent *backend.Scope) {
	s := parent.Nested()
	defer s.Close()
	penalised := s.Clone(p.gram.Precision(), p.gram)
	p.addPenalty(s, penalised)
	_, estimates := factorGram(s, penalised)
	for i, m := range p.members {
		m.trusted = square(estimates[i].condition) <= narrowPathLoss/2
	}
}

func (m *member) conditionAt(lambda float64) float64 {
	root := math.Sqrt(lambda)
	condition := math.Hypot(m.sigma[0], root) / math.Hypot(m.sigma[len(m.sigma)-1], root)
	if !finite(condition) {
		return math.Inf(1)
	}
	return condition
}

func (p path) byEigen(s *backend.Scope) {
	w, v, failed := wholeEigen(s, p.gram, true)
	n, values := w.Cols(), s.Values(w)
	for i, m := range p.members {
		m.sigma = piece(values, i, n)
		for j, value := range m.sigma {
			m.sigma[j] = math.Sqrt(max(value, 0))
		}
		m.Condition = m.conditionAt(m.lambda)
		if failed[i] {
			m.Condition = math.Inf(1)
		}
		m.trusted = p.trustsEigenvalues(m)
	}
	if p.Route == Auto {
		p.distrustGraded(s)
	}
	if p.wide {
		p.basis, p.left, p.gram = ofWideGram, v, backend.Matrix{}
		p.attempt(s, isTrusted, path.useGram)
		return
	}
	p.right = v
	p.useTallGram(s)
}

// useTallGram uses the right vectors of the members that are trusted, unless their leverages are too near 1.
func (p path) useTallGram(s *backend.Scope) {
	p.basis, p.gram = ofTallGram, backend.Matrix{}
	p.attempt(s, isTrusted, func(p path, s *backend.Scope) {
		p.left = s.Product(p.tall, p.right)
		if p.scored {
			p.samples = p.newSampleBasis(s)
			p.distrustLeverage(s)
		}
		p.attempt(s, isTrusted, path.useGram)
	})
}

// trustsEigenvalues reports whether the eigenvalues of the member's Gram matrix hold enough digits.
func (p path) trustsEigenvalues(m *member) bool {
	limit := p.lossLimit()
	largest, least := m.sigma[0], m.sigma[len(m.sigma)-1]
	if p.Cutoff > 0 && least <= 2*max(p.Cutoff, 1/math.Sqrt(limit))*largest {
		return false
	}
	e := estimate{
		smallest: math.Hypot(least, math.Sqrt(m.lambda)),
		rounding: p.rounding(m, largest, m.frobenius()),
	}
	return square(m.Condition) <= limit && p.arithmetic().suffices(m.Condition) && e.clearsRounding()
}

// distrustGraded withdraws from the Gram matrix the members that lose many digits
// there only because their columns, or rows, differ in size.
func (p path) distrustGraded(s *backend.Scope) {
	lossy := func(m *member) bool { return m.trusted && square(m.Condition) > gradedPathLoss }
	p.x = backend.Matrix{} // nothing is solved here
	p.problem.attempt(s, lossy, func(p problem, s *backend.Scope) {
		p.measureColumns(s)
		for _, m := range p.members {
			unevenRows := p.wide && spreadUnder(m.diagonal, square(m.lambda)) > evenSpread*evenSpread
			m.trusted = m.even() && !unevenRows
		}
	})
}

func (p path) useGram(s *backend.Scope) {
	p.acceptAll(Cholesky)
	p.projections = s.New(p.b.Precision(), len(p.members), p.left.Cols(), p.b.Cols())
	crossProduct(s, p.projections, p.left, p.b)
	p.use(p, s)
}
