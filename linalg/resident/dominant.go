package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// An SVD in float32 moves every singular value by a share of ε·σ₁. Where an offset or an
// outlier makes σ₁ dwarf the rest, that is most of their digits, so float64 takes over.

// dominance is the ratio of σ₁ to the root mean square of the other values from which it does.
const dominance = 1000

// dwarfsRest reports whether the first of the descending singular values is dominant.
func dwarfsRest(sigma []float64) bool {
	rest := sigma[1:]
	return len(rest) > 0 && sigma[0]*math.Sqrt(float64(len(rest))) > dominance*normOfDescending(rest)
}

// chooseDominated selects the pending float32 members with a dominant σ₁, in one thin
// product: such a matrix sends all vectors nearly the same way.
func (d decomposition) chooseDominated(parent *backend.Scope) selection {
	if d.tall.Precision() != backend.Float32 || d.tall.Cols() == 1 || !anyPending(d.members) {
		return selection{}
	}
	s := parent.Nested()
	defer s.Close()
	probe := newProbe(s, backend.Float32, d.tall.Cols(), probeWidth)
	images := s.Clone(backend.Float64, s.Product(d.tall, probe))
	products := s.Values(s.Product(images.T(), images))
	others := float64(d.tall.Cols() - 1)
	return choosePending(d.members, func(m *member) bool {
		// For the images' Gram matrix G, 1 − |G|²/tr(G)² is about 2·Σⱼ₌₂σⱼ²/σ₁².
		var trace, squares float64
		for at, entry := range piece(products, m.index, probeWidth*probeWidth) {
			squares += square(entry)
			if at%(probeWidth+1) == 0 {
				trace += entry
			}
		}
		return 1-squares/square(trace) < 2*others/square(dominance)
	})
}

// inFloat64 decomposes float32 members in the wider arithmetic.
func (d decomposition) inFloat64(s *backend.Scope) {
	left, sigma, rightT, reports := ThinSVD(s, widenInLayout(s, d.tall), present(d.left), Options{})
	d.store(s, left, sigma, rightT.T())
	for i, m := range d.members {
		m.Route, m.Err = reports[i].Route, reports[i].Err
		m.solved, m.widened = true, true
	}
}
