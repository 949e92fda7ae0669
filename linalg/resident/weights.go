package resident

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// sampleWeights are the weights w of a member's samples, divided by 2^exponent to bring them near 1.
type sampleWeights struct {
	roots    []float64 // √w; nil if every weight is 1
	exponent int
	norm     float64 // √Σw
	live     int     // how many are not zero
}

// root returns √wᵢ.
func (w *sampleWeights) root(i int) float64 {
	if w.roots == nil {
		return 1
	}
	return w.roots[i]
}

// mean returns that of the weights as they were given.
func (w *sampleWeights) mean() float64 {
	if w.roots == nil {
		return 1
	}
	return math.Ldexp(square(w.norm)/float64(len(w.roots)), w.exponent)
}

// centre takes their weighted mean from values, of which there is one for each sample.
func (w *sampleWeights) centre(values []float64) {
	sum := 0.0
	for i, value := range values {
		sum += square(w.root(i)) * value
	}
	floats.AddConst(-sum/square(w.norm), values)
}

func (m *member) weightExponent() int {
	if m.weights == nil {
		return 0
	}
	return m.weights.exponent
}

// readWeights gives each member its weights. Bad ones fail their member, or the scope if they serve several.
func readWeights(s *backend.Scope, members []*member, weights backend.Matrix, rows int) {
	all := []*sampleWeights{{norm: math.Sqrt(float64(rows)), live: rows}}
	if present(weights) {
		if !weightsFit(weights, len(members), rows) {
			s.Fail(fmt.Errorf("the weights are %v: give one for each of the %d rows of A, for each member or for all",
				weights, rows))
		}
		if s.Err() != nil {
			return
		}
		values := s.Values(weights)
		all = make([]*sampleWeights, weights.Batch())
		for i := range all {
			given := piece(values, i, rows)
			largest, err := checkWeights(given)
			if err != nil {
				given, largest = slices.Repeat([]float64{1}, rows), 1
				members[i].Err = weightFault{err}
			}
			all[i] = newSampleWeights(given, largest)
		}
		if len(all) < len(members) {
			s.Fail(members[0].Err)
		}
	}
	for i, m := range members {
		m.weights = all[i%len(all)]
	}
}

// A weightFault is an error in a member's weights. Its method lets package linalg tell it from others.
type weightFault struct{ error }

func (f weightFault) Unwrap() error { return f.error }

func (weightFault) InWeights() {}

// weightsFit reports whether they are a row or a column for each member, or one for all.
func weightsFit(weights backend.Matrix, members, rows int) bool {
	isVector := min(weights.Rows(), weights.Cols()) == 1 && weights.Rows()*weights.Cols() == rows
	return isVector && (weights.Batch() == 1 || weights.Batch() == members)
}

// columnsOfWeights returns them in float64, as the fused primitives take them.
func (o Options) columnsOfWeights(s *backend.Scope) backend.Matrix {
	weights := convert(s, backend.Float64, o.Weights)
	if weights.Cols() > 1 {
		return weights.T()
	}
	return weights
}

func checkWeights(weights []float64) (largest float64, err error) {
	const remedy = "use 0 to leave a sample out"
	for i, w := range weights {
		switch {
		case !finite(w):
			return 0, fmt.Errorf("weight %d (counting from 0) is %w: it is %v; %s", i, ErrNotFinite, w, remedy)
		case w < 0:
			return 0, fmt.Errorf("weight %d (counting from 0) is negative: it is %v; %s", i, w, remedy)
		case w > largest:
			largest = w
		}
	}
	if largest == 0 {
		return 0, errors.New("every weight is zero: give at least one sample a positive weight")
	}
	return largest, nil
}

// newSampleWeights takes over the given weights.
func newSampleWeights(weights []float64, largest float64) *sampleWeights {
	w := &sampleWeights{roots: weights, exponent: exponentOf(largest) / 2 * 2}
	factor, sum := math.Ldexp(1, -w.exponent/2), 0.0
	for i, weight := range weights {
		w.roots[i] = math.Sqrt(weight) * factor
		sum += square(w.roots[i])
		if weight > 0 {
			w.live++
		}
	}
	w.norm = math.Sqrt(sum)
	return w
}
