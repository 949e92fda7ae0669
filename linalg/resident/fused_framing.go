package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A fused frame gives one norm for all that centring took from a member. That
// serves most members. The others have each offset set against its own column.

// worstFraming allows for all of member i's offsets lying in any one column, and for any row being short.
func (f *fusedFrame) worstFraming(i int, e *backend.RankEstimate) framing {
	offsets := f.summaries[i].Offsets
	return framing{
		equations: f.freedom(i), offsets: offsets, stretch: math.Hypot(1, offsets/e.Shortest),
		graded: math.Hypot(e.Longest, offsets) > evenSpread*e.Shortest, mixesShortRows: f.Intercept,
	}
}

// measureFramings returns those of the chosen members, for columns under a penalty.
func (f *fusedFrame) measureFramings(s *backend.Scope, chosen selection, lambda float64) []framing {
	n := f.a.Cols()
	squares := rowValues(s, backend.SumSquares, chosen.gather(s, f.plain.a).T())
	means := make([]float64, len(squares))
	if f.Intercept {
		means = s.Values(chosen.gather(s, f.means.ColRange(0, n)))
	}
	framings := make([]framing, len(squares)/n)
	for at, i := range chosen.indices() {
		framings[at] = framingOfColumns(piece(squares, at, n), piece(means, at, n), f.summaries[i].Offsets, lambda)
		framings[at].equations = f.freedom(i)
	}
	return framings
}

// framingOfColumns takes their centred sums of squares, their means, and the norm
// of all the offsets. A constant column has no rounding to set against its offset.
func framingOfColumns(squares, means []float64, offsets, lambda float64) framing {
	squaredMeans, weightOfSamples := 0.0, 0.0
	for _, mean := range means {
		squaredMeans += square(mean)
	}
	if offsets > 0 {
		weightOfSamples = square(offsets) / squaredMeans
	}
	least, most, taken, worst := math.Inf(1), 0.0, 0.0, 0.0
	for j, centred := range squares {
		if centred == 0 {
			continue
		}
		offset := weightOfSamples * square(means[j])
		least, most = min(least, centred), max(most, centred+offset)
		taken += offset
		worst = max(worst, offset/(centred+lambda))
	}
	return framing{offsets: math.Sqrt(taken), stretch: math.Sqrt(1 + worst), graded: most > square(evenSpread)*least}
}

// noteShortRows tells each framing whether its member had any before centring. The weights may be absent.
func noteShortRows(s *backend.Scope, framings []framing, given, weights backend.Matrix) {
	squares := s.ReduceRows(backend.SumSquares, given)
	if present(weights) {
		s.Multiply(squares, squares, weights)
	}
	values := s.Values(squares)
	for i := range framings {
		framings[i].mixesShortRows = shortRows(piece(values, i, given.Rows())) != nil
	}
}
