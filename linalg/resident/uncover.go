package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// Below the rounding of float32 data as a whole there may be directions that short rows or entries hold. The balanced
// data count them, but do not say which they are, nor whether they outweigh the rounding of the other rows.
// One that does not, as when a blank sample was centred, would give X a part that is magnified rounding.

// uncover raises the members' ranks by such directions. It takes the SVD of a's scaled columns, and makes it lead with them.
func (p problem) uncover(parent *backend.Scope, a backend.Matrix, f scaledSVD) {
	var doubtful []*member
	for i, e := range f.each {
		if e.resolved > e.rank && !p.dropsNoShortRow(parent, e, f.rows.Member(i)) {
			doubtful = append(doubtful, e.member)
		}
	}
	balanced := p.task.balancedRanks(parent, doubtful)
	type hidden struct {
		from, to int  // of the directions, as the balanced data order them
		all      bool // that the arithmetic resolves
	}
	hiddenIn := func(e *unitSpectrum) hidden {
		if count := balanced[e.member]; count > e.rank {
			return hidden{from: e.rank, to: min(count, e.resolved), all: count >= e.resolved}
		}
		return hidden{}
	}
	for h, chosen := range groupsOf(f.each, hiddenIn) {
		s := parent.Nested()
		switch {
		case h.to == 0 || s.Err() != nil:
		case h.all:
			p.uncoverAll(s, chosen.items, chosen.gather(s, f.rows).RowRange(h.from, h.to))
		default:
			part := f.gather(s, chosen)
			p.uncoverSome(s, chosen.gather(s, a), part, h.from, h.to)
			f.scatter(s, chosen.selection, part)
		}
		s.Close()
	}
}

// uncoverAll takes the right vectors of the scaled columns that lie beyond the rank.
func (p problem) uncoverAll(s *backend.Scope, each []*unitSpectrum, rows backend.Matrix) {
	directions := s.Clone(backend.Float64, rows)
	s.Divide(directions, directions, rowsOf(s, each, (*unitSpectrum).divisors))
	for i, found := range p.countOverRounding(s, membersOf(each), directions) {
		each[i].rank += found
	}
}

// uncoverSome serves where some values are rounding, and may be the larger ones. So A is decomposed on the rest alone.
func (p problem) uncoverSome(s *backend.Scope, a backend.Matrix, f scaledSVD, rank, balanced int) {
	members := membersOf(f.each)
	space := p.task.balancedRowSpace(s, members, balanced)
	left, _, right, _ := ThinSVD(s, s.Product(a, space.T()), true, Options{Route: SVD})
	for i, found := range p.countOverRounding(s, members, s.Product(right.RowRange(rank, balanced), space)) {
		f.each[i].rank += found
	}
	for raised, chosen := range groupsOf(f.each, func(e *unitSpectrum) int { return e.rank }) {
		if raised == rank {
			continue
		}
		basis := chosen.gather(s, left).ColRange(0, raised)
		clean := s.Product(basis, s.Product(basis.T(), chosen.gather(s, a)))
		f.replace(s, chosen.selection, newScaledSVD(s, clean, chosen.items))
		for _, e := range chosen.items {
			e.rank = min(raised, countAbove(e.sigma, p.unitNoise(e.member, e.sigma[0]).arithmetic))
		}
	}
}

// countOverRounding returns how many rows of directions each member keeps. The last of those, v, is
// more than rounding: most of A·v lies in samples whose own rounding cannot account for it.
func (p problem) countOverRounding(parent *backend.Scope, members []*member, directions backend.Matrix) []int {
	s := parent.Nested()
	defer s.Close()
	data := s.Clone(backend.Float64, p.task.given(s, members))
	images := s.Values(s.Product(directions, data.T()))

	squares := s.Like(directions)
	s.Multiply(squares, directions, directions)
	s.Multiply(data, data, data)
	terms := s.Values(s.Product(squares, data.T())) // Σⱼ (aᵢⱼ·vⱼ)²

	counts := make([]int, len(members))
	for i, m := range members {
		for counts[i] = directions.Rows(); counts[i] > 0; counts[i]-- {
			last := i*directions.Rows() + counts[i] - 1
			image := piece(images, last, data.Rows())
			if p.task.Intercept {
				m.weights.centre(image)
			}
			if p.outweighsRounding(m, image, piece(terms, last, data.Rows())) {
				break
			}
		}
	}
	return counts
}

// outweighsRounding judges one image A·v, given the sum of the squares of each entry's terms.
// An entry far below what rounding would leave comes from terms that cancel exactly, as a code for missing values does.
func (p problem) outweighsRounding(m *member, image, terms []float64) bool {
	const leastRatio, farBelow = 3, 256
	mostRounding := p.task.data.Epsilon() * math.Sqrt(float64(p.task.a.Cols()))
	leastRounding := p.task.data.Epsilon() / farBelow
	var signal, noise float64
	for i, entry := range image {
		size, weighted := math.Sqrt(terms[i]), square(m.weights.root(i)*entry)
		switch {
		case math.Abs(entry) > mostRounding*size:
			signal += weighted
		case math.Abs(entry) > leastRounding*size:
			noise += weighted
		}
	}
	return signal > square(leastRatio)*noise
}
