package denoise

import (
	"fmt"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/experiments/internal/model"
	"github.com/ridgeless/ridgeless/linalg/resident"
)

// A way is how one denoiser is computed. It depends on that denoiser alone, never
// on the rest of the grid.
type way int

const (
	skipped way = iota
	byUpdate
	byAccumulation
	plainly
	byBartlett
	byBand
)

// wayFor chooses for n samples of the given rank, where shift is λ/η².
func (s *sweep) wayFor(n, rank int, shift float64) way {
	small, gap := min(s.dim, n), max(s.dim, n)-min(s.dim, n)
	if s.reduced {
		if shift == 0 && gap >= rank && small >= 4*rank {
			return byBartlett
		}
		return byBand
	}
	lowest, highest := s.noiseEdges(n)
	worst := 1e7 // the condition number allowed to the noise's Gram matrix
	if s.precision == backend.Float32 {
		worst = 5e4
	}
	if s.route == resident.Auto && 4*rank <= small && highest+shift <= worst*(lowest+shift) {
		return byUpdate
	}
	return plainly
}

// noiseEdges returns the Marchenko–Pastur edges of the smaller Gram matrix of noise
// with η = 1. The lower edge means little when d and N nearly meet, and is then 0.
func (s *sweep) noiseEdges(n int) (lowest, highest float64) {
	root := math.Sqrt(float64(n) / float64(s.dim))
	if max(s.dim-n, n-s.dim) >= 16 {
		lowest = (1 - root) * (1 - root)
	}
	return lowest, (1 + root) * (1 + root)
}

// shift is λ/η²: the ridge once the problem is scaled to noise of η = 1. It is the
// same for all members, since a layer whose η varies has no ridge.
func (l *layer) shift() float64 { return l.ridge / (l.etas[0] * l.etas[0]) }

// A trial is one draw of the noise, shared by all cells.
type trial struct {
	*worker
	index    int
	wanted   []bool
	measures [][]float64 // by cell
	advance  model.Advance
	flops    float64 // of the whole trial, for progress
}

func (t *trial) way(l *layer, member int) way {
	if !slices.ContainsFunc(l.cells[member], func(cell int) bool { return t.wanted[cell] }) {
		return skipped
	}
	sub := l.members[member]
	if strength := sub.sigma[0] / l.etas[member]; l.inPixels && t.accumulates(sub.n, l.shift(), strength*strength) {
		return byAccumulation
	}
	return t.wayFor(sub.n, l.rank, l.shift())
}

// A span is consecutive members of a layer, all on one side of N = d.
type span struct {
	*layer
	lo, hi int
}

// spans returns the members of a layer that are computed in the given way.
func (t *trial) spans(l *layer, wanted way) (spans []span) {
	for member, sub := range l.members {
		if t.way(l, member) != wanted {
			continue
		}
		if last := len(spans) - 1; last >= 0 && spans[last].hi == member && (l.members[member-1].n < t.dim) == (sub.n < t.dim) {
			spans[last].hi++
		} else {
			spans = append(spans, span{l, member, member + 1})
		}
	}
	return spans
}

func (p span) size() int { return p.hi - p.lo }

// perComponent returns a float64 batch of 1×r rows that hold f(σ_j/η).
func (p span) perComponent(s *backend.Scope, f func(float64) float64) backend.Matrix {
	var values []float64
	for member := p.lo; member < p.hi; member++ {
		for _, sigma := range p.members[member].sigma[:p.rank] {
			values = append(values, f(sigma/p.etas[member]))
		}
	}
	return s.FromValues(backend.Float64, p.size(), 1, p.rank, values)
}

// check fails the scope if a factorisation failed for any member.
func (p span) check(s *backend.Scope, failed []bool) {
	if i := slices.Index(failed, true); i >= 0 {
		s.Fail(fmt.Errorf("n = %d, rank = %d: %w", p.members[p.lo+i].n, p.rank, errSingular))
	}
}

func (t *trial) run(s *backend.Scope) {
	t.flops = t.trialFlops(t.wantsN)
	t.runUpdates(s)
	t.runAccumulations(s)
	for _, l := range t.layers {
		for _, p := range t.spans(l, byBartlett) {
			t.solve(s, p, byBartlett, t.drawBartlett)
		}
		for member := range l.members {
			switch way := t.way(l, member); way {
			case plainly:
				t.solve(s, span{l, member, member + 1}, way, t.solvePlainly)
			case byBand:
				t.solve(s, span{l, member, member + 1}, way, t.drawBand)
			}
		}
	}
}

func (t *trial) wantsN(position int) bool {
	for index := position; index < len(t.cells); index += len(t.ns) {
		if t.wanted[index] {
			return true
		}
	}
	return false
}

// solve computes the denoisers of a span and records their risks.
func (t *trial) solve(parent *backend.Scope, p span, way way, fit func(*backend.Scope, span) denoisers) {
	if parent.Err() != nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	t.measure(s, p, fit(s, p))
	for _, sub := range p.members[p.lo:p.hi] {
		t.spend(t.fitFlops(way, sub.n, p.rank))
	}
}

func (t *trial) spend(flops float64) { t.advance(flops / t.flops) }

// fillNoise sets dst to the trial's noise for the samples from first on, with
// entries of variance η²/d. The other laws are functions of the same normals.
func (t *trial) fillNoise(s *backend.Scope, dst backend.Matrix, first int, eta float64) {
	stream, deviation := t.stream(t.index, model.RoleTrainingNoise), eta/math.Sqrt(float64(t.dim))
	switch t.values.Text("noise") {
	case "rademacher":
		s.FillNormal(dst, stream, first, 1)
		size := s.FromValues(dst.Precision(), 1, 1, 1, []float64{deviation})
		s.FlipSign(dst, size, dst)
		s.Free(size)
	case "uniform":
		s.FillNormal(dst, stream, first, 1/math.Sqrt2)
		s.Erf(dst, math.Sqrt(3)*deviation, dst)
	default:
		s.FillNormal(dst, stream, first, deviation)
	}
}
