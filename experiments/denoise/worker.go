package denoise

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/experiments/internal/model"
	"github.com/ridgeless/ridgeless/kernels"
)

// A worker holds what the trials of a sweep share, on one backend.
type worker struct {
	*sweep
	scope    *backend.Scope // owns the lasting matrices
	tests    []testSet
	training backend.Matrix // kept through the trials only for stacks in pixels
	// numeric serves every numeric rank; full has a stack of one for each N.
	numeric *stack
	full    []*stack
	cells   []cell
	layers  []*layer
	chi     func(stream kernels.Stream, row uint32, freedom int) float64
}

// Start implements model.Sweep: it uploads the data and does the PCA of each N.
func (s *sweep) Start(ctx context.Context, b *backend.Backend, advance model.Advance) (model.Worker, error) {
	w := &worker{sweep: s, scope: b.Scope(ctx), cells: s.grid(), chi: chi}
	w.findSubspaces(advance)
	err := w.scope.Err()
	if err == nil {
		err = w.formLayers()
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close implements model.Worker.
func (w *worker) Close() { w.scope.Close() }

func (w *worker) findSubspaces(advance model.Advance) {
	passing := w.scope.Nested()
	defer passing.Close()
	home := passing
	if w.usesPixels(slices.Max(w.ns)) {
		home = w.scope
	}
	w.training = w.trainingData(home)
	w.tests = w.testSets(w.scope, passing, w.training)
	analysis := newPCA(passing, w.training)
	rank := slices.Max(w.ranks)
	if rank != fullRank {
		w.numeric = w.newStack(len(w.ns), rank, false)
	}
	for position, n := range w.ns {
		t, most := w.scope.Nested(), rank
		if slices.Contains(w.ranks, fullRank) {
			most = w.rankAt(fullRank, n)
		}
		sigma, u, v := analysis.components(t, n, most)
		if t.Err() == nil && len(sigma) < max(rank, 1) {
			t.Fail(fmt.Errorf("the first %d training samples span only %d dimensions; use a rank of at most that, or other data", n, len(sigma)))
		}
		if t.Err() == nil && w.numeric != nil {
			w.addSubspace(w.numeric, position, sigma[:rank], u.ColRange(0, rank), v.ColRange(0, rank))
		}
		if t.Err() == nil && slices.Contains(w.ranks, fullRank) {
			w.full = append(w.full, w.newStack(1, len(sigma), w.usesPixels(len(sigma))))
			w.addSubspace(w.full[position], position, sigma, u, v)
		}
		if t.Close(); w.scope.Err() != nil {
			return
		}
		advance(1 / float64(len(w.ns)))
	}
}

// locate returns the stack, member and rank that a cell uses.
func (w *worker) locate(c cell) (st *stack, member, rank int) {
	if rank = w.ranks[c.rank]; rank != fullRank {
		return w.numeric, c.n, rank
	}
	return w.full[c.n], 0, len(w.full[c.n].members[0].sigma)
}

// A layer is one denoiser for each member of a stack, with the cells that test it.
type layer struct {
	*stack
	rank  int
	ridge float64
	etas  []float64 // η_train of each member
	cells [][]int   // of each member
}

func (w *worker) formLayers() error {
	type identity struct {
		*stack
		cell
	}
	layers := map[identity]*layer{}
	for index, c := range w.cells {
		st, member, rank := w.locate(c)
		// Test sets and test noise share a denoiser, unless it is tuned to them.
		id := identity{st, cell{rank: c.rank, ridge: c.ridge, eta: c.eta}}
		if math.IsInf(w.etas[c.eta], 1) {
			id.test, id.etaTest = c.test, c.etaTest
		}
		if layers[id] == nil {
			layers[id] = &layer{st, rank, w.ridges[c.ridge], make([]float64, len(st.members)), make([][]int, len(st.members))}
			w.layers = append(w.layers, layers[id])
		}
		problem, _, err := w.problem(c, w.ns[c.n])
		if err != nil {
			return err
		}
		layers[id].etas[member] = problem.EtaTrain
		layers[id].cells[member] = append(layers[id].cells[member], index)
	}
	return nil
}

// Run implements model.Worker. Direct trials fill the machine one at a time, and
// reduced ones, which are small, run side by side.
func (w *worker) Run(ctx context.Context, trials []int, wanted []bool, advance model.Advance) ([][][]float64, error) {
	b, threads := w.scope.Backend(), 1
	if usage := b.Usage(); w.reduced {
		threads = min(b.Info().Threads, (usage.Limit-usage.InUse)/int(w.trialMemory()))
	}
	measures, errs := make([][][]float64, len(trials)), make([]error, len(trials))
	kernels.NewTeam(threads).For(len(trials), func(i int) {
		t := &trial{worker: w, index: trials[i], wanted: wanted, measures: make([][]float64, len(w.cells))}
		t.advance = func(share float64) { advance(share / float64(len(trials))) }
		scope := b.Scope(ctx)
		defer scope.Close()
		t.run(scope)
		measures[i], errs[i] = t.measures, scope.Err()
	})
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return nil, errs[i]
	}
	return measures, nil
}

var errSingular = errors.New("the noisy data is singular to working precision; use method=direct with solver=svd and precision=float64, or add a ridge")
