package denoise

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A noiseGram holds AAᵀ for the samples so far. Where the N of a grid lie close, it is cheaper
// to add samples to the last Cholesky factor than to factor again, and it then holds that factor.
type noiseGram struct {
	trial     *trial
	lower     backend.Matrix
	samples   int
	widenFrom int // the N from which lower is the factor, or 0 if there is none
}

func (t *trial) newNoiseGram(s *backend.Scope) *noiseGram {
	g := &noiseGram{trial: t, lower: s.New(t.sweep.precision, 1, t.sweep.dim, t.sweep.dim)}
	// Several shifts share one AAᵀ, but would each have a factor to widen.
	differs := func(l *layer) bool { return l.shift() != g.soleShift() }
	if s.WidensCholesky() && !slices.ContainsFunc(t.worker.layers, differs) {
		g.widenFrom = t.sweep.widenFrom(g.soleShift())
	}
	return g
}

func (g *noiseGram) soleShift() float64 { return g.trial.worker.layers[0].shift() }

func (g *noiseGram) factored() bool { return g.widenFrom > 0 && g.samples >= g.widenFrom }

// widenFrom returns the N from which widening saves most, or 0. It depends on the whole grid,
// needed or not, which fixes the rounding.
func (s *sweep) widenFrom(shift float64) (best int) {
	saving, mostSaving := 0.0, 0.0
	for member := len(s.ns) - 2; member >= 0 && s.ns[member] >= s.dim; member-- {
		n := s.ns[member]
		samples := s.ns[member+1] - n
		saving += gramFlops(s.dim, samples) - widenFlops(s.dim, samples)
		if saving > mostSaving && s.wayFor(fitting{n: n, rank: 1, shift: shift}) == byUpdate {
			best, mostSaving = n, saving
		}
	}
	return best
}

// add takes the next samples, as rows.
func (g *noiseGram) add(s *backend.Scope, noise backend.Matrix) {
	if !g.factored() {
		keep := min(float64(g.samples), 1) // the first panel overwrites the sums
		s.Syrk(1, noise.T(), keep, g.lower)
	} else if failed := s.WidenCholesky(g.lower, noise.T()); failed {
		s.Fill(g.trial.ledger.noiseVerdict(), 1)
	}
	g.samples += noise.Rows()
	if g.samples == g.widenFrom {
		g.trial.factorShifted(s, g.lower, g.soleShift(), true)
	}
}

// factor returns the Cholesky factor of AAᵀ + shift·I. Its last use may overwrite AAᵀ.
func (g *noiseGram) factor(s *backend.Scope, shift float64, lastUse bool) backend.Matrix {
	if g.factored() {
		return g.lower
	}
	return g.trial.factorShifted(s, g.lower, shift, lastUse)
}
