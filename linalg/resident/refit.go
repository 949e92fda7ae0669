package resident

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// A row whose leverage is too near 1 for the formula is predicted by a fit in which it has no weight.

// A heldOut is such a row.
type heldOut struct {
	member *member
	place  int // of the member in its path
	row    int
}

// refit adds the rows' errors to their members' leave-one-out errors.
func (t *task) refit(s *backend.Scope, scores scoreTable, rows []heldOut) {
	atOnce := max(1, entriesAtOnce(s)/(t.a.Rows()*(t.a.Cols()+t.b.Cols())))
	for some := range slices.Chunk(rows, atOnce) {
		misses := t.missesOf(s, some)
		for i, held := range some {
			m := held.member
			for l := range t.lambdas {
				leaveOneOut, _ := scores.at(m.index, l)
				for j, miss := range piece(misses[l], i, t.b.Cols()) {
					weighted := m.weights.root(held.row) * math.Ldexp(miss, -m.target(j))
					leaveOneOut[j] += square(weighted) / float64(t.a.Rows())
				}
			}
		}
	}
}

// entriesAtOnce returns how many entries of data make a batch that stays in cache, or that fills a GPU.
func entriesAtOnce(s *backend.Scope) int {
	if s.Backend().SharesHostMemory() {
		return 1 << 14
	}
	return 1 << 20
}

// missesOf fits a batch with a member for each row. It returns the rows of B − A·X, by penalty, then row, then target.
func (t *task) missesOf(parent *backend.Scope, rows []heldOut) [][]float64 {
	s := parent.Nested()
	defer s.Close()
	a, b := copyForEach(s, t.a, rows), copyForEach(s, t.b, rows)
	picks := rowsOf(s, rows, func(held heldOut) []float64 {
		unit := make([]float64, a.Rows())
		unit[held.row] = 1
		return unit
	})
	samples, targets := s.Product(picks, a), s.Product(picks, b)
	misses, ofZero := make([][]float64, len(t.lambdas)), s.Values(targets)
	for l := range misses {
		misses[l] = slices.Clone(ofZero)
	}
	subtract := func(first, l int, x backend.Matrix) {
		fitted := s.Product(samples.Members(first, first+x.Batch()), x.RowRange(0, a.Cols()))
		if t.Intercept {
			s.Add(fitted, 1, fitted, 1, x.RowRange(a.Cols(), a.Cols()+1))
		}
		lo, hi := first*b.Cols(), (first+x.Batch())*b.Cols()
		floats.SubTo(misses[l][lo:hi], ofZero[lo:hi], s.Values(fitted))
		s.Free(fitted)
	}

	options := t.Options
	options.Weights = rowsOf(s, rows, func(held heldOut) []float64 { return held.otherWeights(a.Rows()) })
	others := newRegression(s, a, b, t.lambdas, options)
	others.data, others.spectral = t.data, true
	others.run(s, func(s *backend.Scope, p problem, _ selection) {
		path{problem: p, lambdas: t.lambdas, use: func(p path, s *backend.Scope) {
			p.emitCoefficients(s, everyPenalty(len(t.lambdas)), subtract)
		}}.decompose(s)
	})
	for i, held := range rows {
		if m := held.member; m.weights.live > 1 { // with no other sample there is no fit, and X = 0
			m.Err = cmp.Or(m.Err, others.members[i].Err)
		}
	}
	return misses
}

// copyForEach returns a float64 batch with each row's member of the caller's data.
func copyForEach(s *backend.Scope, given backend.Matrix, rows []heldOut) backend.Matrix {
	if len(rows) == 1 {
		return widenInLayout(s, memberOf(given, rows[0].member.index))
	}
	pairs := make([][2]int, len(rows))
	for i, held := range rows {
		pairs[i] = [2]int{i, held.member.index % given.Batch()}
	}
	copies := newInLayout(s, given, len(rows))
	s.CopyMembers(copies, given, pairs)
	return widenInLayout(s, copies)
}

// otherWeights returns those of all the samples, with 0 for the row.
func (h heldOut) otherWeights(samples int) []float64 {
	weights, given := make([]float64, samples), h.member.weights
	for i := range weights {
		weights[i] = math.Ldexp(square(given.root(i)), given.exponent)
	}
	weights[h.row] = 0
	return weights
}
