package denoise

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/experiments/internal/model"
	"github.com/ridgeless/ridgeless/experiments/internal/table"
	"github.com/ridgeless/ridgeless/kernels"
)

// A worker holds what the trials of a sweep share, on one backend.
type worker struct {
	sweep    *sweep
	scope    *backend.Scope // owns the lasting matrices
	tests    []testSet
	training backend.Matrix // kept through the trials only for stacks in pixels
	// numeric serves every numeric rank; full has a stack of one for each N.
	numeric   *stack
	full      []*stack
	cells     []cell
	layers    []*layer
	denoisers int // in all layers
	chi       func(stream kernels.Stream, row uint32, freedom int) float64

	images table.Table // no rows if there are none to show

	inFlight, systemsAtOnce int
	device                  sync.RWMutex // a trial that needs all the memory locks the others out
}

// Start implements model.Sweep: it uploads the data and does the PCA of each N.
func (s *sweep) Start(ctx context.Context, b *backend.Backend, advance model.Advance) (model.Worker, error) {
	w := &worker{sweep: s, scope: b.Scope(ctx), cells: s.grid(), chi: chi}
	w.findSubspaces(advance)
	err := w.scope.Err()
	if err == nil {
		err = w.formLayers()
	}
	if err == nil {
		w.images, err = w.drawImages(ctx)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	w.inFlight = s.trialsInFlight(b)
	w.systemsAtOnce = s.systemsAtOnce(b, w.inFlight)
	return w, nil
}

// Close implements model.Worker.
func (w *worker) Close() { w.scope.Close() }

func (w *worker) findSubspaces(advance model.Advance) {
	passing := w.scope.Nested()
	defer passing.Close()
	home := passing
	if w.sweep.usesPixels(slices.Max(w.sweep.ns)) {
		home = w.scope
	}
	w.training = w.sweep.trainingData(home)
	w.tests = w.sweep.testSets(w.scope, passing, w.training)
	var analysis *pca // of every N, unless each is centred
	if !w.sweep.centre {
		analysis = newPCA(passing, w.training)
	}
	if rank := slices.Max(w.sweep.ranks); rank != fullRank {
		w.numeric = w.newStack(len(w.sweep.ns), rank, false)
	}
	for position := range w.sweep.ns {
		w.addSubspaces(analysis, position)
		if w.scope.Err() != nil {
			return
		}
		advance(1 / float64(len(w.sweep.ns)))
	}
}

// addSubspaces gives each stack its member for the N at a position.
func (w *worker) addSubspaces(analysis *pca, position int) {
	s := w.scope.Nested()
	defer s.Close()
	n, rank, wantFull := w.sweep.ns[position], slices.Max(w.sweep.ranks), slices.Contains(w.sweep.ranks, fullRank)
	most := rank
	if wantFull {
		most = w.sweep.rankAt(fullRank, n)
	}
	sub := subspace{position: position, n: n}
	if w.sweep.centre {
		samples, mean := centred(s, w.training, n)
		analysis, sub.mean = newPCA(s, samples), s.Values(mean)
	}
	sigma, u, v := analysis.components(s, n, most)
	if s.Err() == nil && len(sigma) < max(rank, 1) {
		s.Fail(fmt.Errorf("the first %d training samples span only %d dimensions; "+
			"use a rank of at most that, or other data", n, len(sigma)))
	}
	if s.Err() == nil && w.numeric != nil {
		w.addSubspace(w.numeric, sub, sigma[:rank], u.ColRange(0, rank), v.ColRange(0, rank))
	}
	if s.Err() == nil && wantFull {
		w.full = append(w.full, w.newStack(1, len(sigma), w.sweep.usesPixels(len(sigma))))
		w.addSubspace(w.full[position], sub, sigma, u, v)
	}
}

// CallsAtOnce implements model.Worker.
func (w *worker) CallsAtOnce() int { return w.inFlight }

// trialsInFlight returns how many trials should run side by side in the memory that is left.
// On a CPU a direct trial fills the machine alone, and reduced ones, which are small, take a thread each.
func (s *sweep) trialsInFlight(b *backend.Backend) int {
	useful, bytes := b.Queues(), s.trialMemory()
	switch {
	case !b.SharesHostMemory():
		bytes *= 2 // a GPU's factorisations work on copies
	case s.reduced:
		useful = b.Info().Threads
	}
	usage := b.Usage()
	room := int(float64(usage.Limit-usage.InUse) / bytes)
	return max(min(useful, room), 1)
}

// Run implements model.Worker.
func (w *worker) Run(ctx context.Context, trials []int, wanted []bool, advance model.Advance) ([][][]float64, error) {
	measures := make([][][]float64, len(trials))
	for i, index := range trials {
		t := &trial{sweep: w.sweep, worker: w, index: index, wanted: wanted}
		t.advance = func(share float64) { advance(share / float64(len(trials))) }
		var err error
		if measures[i], err = w.runTrial(ctx, t); err != nil {
			return nil, err
		}
	}
	return measures, nil
}

// runTrial runs a trial beside the others in flight, and again alone if they left it no room.
func (w *worker) runTrial(ctx context.Context, t *trial) ([][]float64, error) {
	w.device.RLock()
	measures, err := t.run(ctx)
	w.device.RUnlock()
	if w.inFlight == 1 || !errors.Is(err, backend.ErrOutOfMemory) {
		return measures, err
	}
	w.device.Lock()
	defer w.device.Unlock()
	return t.run(ctx)
}
