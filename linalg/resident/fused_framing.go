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

// framedColumns describe those of some members, one member after another.
type framedColumns struct {
	squares   []float64 // after centring
	offsets   []float64 // the norms that centring took. A constant column has no rounding to set against its own, which is 0
	equations []int     // of each member
}

func (f *fusedFrame) measureColumns(s *backend.Scope, chosen selection) framedColumns {
	n := f.a.Cols()
	c := framedColumns{squares: rowValues(s, backend.SumSquares, chosen.gather(s, f.plain.a).T())}
	c.offsets = make([]float64, len(c.squares))
	if f.Intercept {
		c.offsets = s.Values(chosen.gather(s, f.means.ColRange(0, n)))
	}
	for at, i := range chosen.indices() {
		meansToOffsets(piece(c.offsets, at, n), piece(c.squares, at, n), f.summaries[i].Offsets)
		c.equations = append(c.equations, f.freedom(i))
	}
	return c
}

// meansToOffsets does that for one member, given the norm of all that centring took.
func meansToOffsets(means, squares []float64, norm float64) {
	if norm == 0 {
		return
	}
	sum := 0.0
	for _, mean := range means {
		sum += square(mean)
	}
	rootOfWeights := norm / math.Sqrt(sum)
	for j, mean := range means {
		means[j] = rootOfWeights * math.Abs(mean)
		if squares[j] == 0 {
			means[j] = 0
		}
	}
}

// framings returns each member's, for columns under a penalty.
func (c framedColumns) framings(lambda float64) []framing {
	framings, n := make([]framing, len(c.equations)), len(c.squares)/len(c.equations)
	for i, equations := range c.equations {
		least, most, taken, worst := math.Inf(1), 0.0, 0.0, 0.0
		for j, centred := range piece(c.squares, i, n) {
			if centred == 0 {
				continue
			}
			offset := square(c.offsets[i*n+j])
			least, most = min(least, centred), max(most, centred+offset)
			taken, worst = taken+offset, max(worst, offset/(centred+lambda))
		}
		framings[i] = framing{
			equations: equations, offsets: math.Sqrt(taken), stretch: math.Sqrt(1 + worst),
			graded: most > square(evenSpread)*least,
		}
	}
	return framings
}

// measureForRank returns the chosen members' columns, and their framings with no penalty.
func (f *fusedFrame) measureForRank(s *backend.Scope, judge rankJudge, chosen selection) (framedColumns, []framing) {
	columns := f.measureColumns(s, chosen)
	framings := columns.framings(0)
	if f.Intercept && judge.data == backend.Float32 {
		noteShortRows(s, framings, chosen.gather(s, f.a), chosen.gather(s, f.weights))
	}
	return columns, framings
}

// noteShortRows tells each framing whether its member had any before centring. The weights may be absent.
func noteShortRows(s *backend.Scope, framings []framing, given, weights backend.Matrix) {
	squares := s.ReduceRows(backend.SumSquares, given)
	if present(weights) {
		weighted := s.New(backend.Float64, len(framings), given.Rows(), 1)
		s.Multiply(weighted, squares, weights)
		squares = weighted
	}
	values := s.Values(squares)
	for i := range framings {
		framings[i].mixesShortRows = shortRows(piece(values, i, given.Rows())) != nil
	}
}
