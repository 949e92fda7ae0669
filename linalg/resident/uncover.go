package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// Below the rounding of float32 data as a whole there may be directions that short rows or entries hold. The balanced
// data count them, but do not say which they are, nor whether they outweigh the rounding of the other rows.
// One that does not, as when a blank sample was centred, would give X a part that is magnified rounding.

// uncover raises a rank by such directions, up to most. It takes the SVD of a's scaled columns, and returns one that leads with them.
func (p problem) uncover(s *backend.Scope, m *member, a backend.Matrix, f scaledSVD, rank, most int) (scaledSVD, int) {
	balanced := p.task.balancedRank(s, m)
	if balanced <= rank {
		return f, rank
	}
	if balanced >= most {
		directions := s.Clone(backend.Float64, f.rows.RowRange(rank, most))
		s.Divide(directions, directions, rowOf(s, m.scales()))
		return f, rank + p.countOverRounding(s, m, directions)
	}

	// Some values are rounding, and they may be the larger ones. So A is decomposed on the rest alone.
	space := p.task.balancedRowSpace(s, m, balanced)
	left, _, right, _ := ThinSVD(s, s.Product(a, space.T()), true, Options{Route: SVD})
	found := p.countOverRounding(s, m, s.Product(right.RowRange(rank, balanced), space))
	if found == 0 {
		return f, rank
	}
	basis := left.ColRange(0, rank+found)
	clean := newScaledSVD(s, s.Product(basis, s.Product(basis.T(), a)), f.scales)
	return clean, min(rank+found, countAbove(clean.sigma, p.unitNoise(m, clean.sigma[0]).arithmetic))
}

// countOverRounding returns how many rows of directions to keep. The last of those, v, is more than
// rounding: most of A·v lies in samples whose own rounding cannot account for it.
func (p problem) countOverRounding(parent *backend.Scope, m *member, directions backend.Matrix) int {
	s := parent.Nested()
	defer s.Close()
	data := s.Clone(backend.Float64, memberOf(p.task.a, m.index))
	images := s.Values(s.Product(directions, data.T()))

	squares := s.Like(directions)
	s.Multiply(squares, directions, directions)
	s.Multiply(data, data, data)
	terms := s.Values(s.Product(squares, data.T())) // Σⱼ (aᵢⱼ·vⱼ)²

	for last := directions.Rows() - 1; last >= 0; last-- {
		image := piece(images, last, data.Rows())
		if p.task.Intercept {
			m.weights.centre(image)
		}
		if p.outweighsRounding(m, image, piece(terms, last, data.Rows())) {
			return last + 1
		}
	}
	return 0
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
