package experiments

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ridgeless/ridgeless/experiments/internal/model"
)

// compute starts a worker on each backend and shares the jobs among them.
func (r *run) compute(ctx context.Context, jobs []job) error {
	workers := make([]model.Worker, min(len(r.backends), max(len(jobs), 1)))
	defer func() {
		for _, worker := range workers {
			if worker != nil {
				worker.Close()
			}
		}
	}()
	if err := r.start(ctx, workers); err != nil {
		return err
	}
	r.facts, r.tables = workers[0].Facts(), workers[0].Tables()
	r.manifest.Tables = slices.Sorted(maps.Keys(r.tables))
	if r.folder == nil {
		return r.runJobs(ctx, workers, jobs)
	}
	// The spec and the cells reach the disk before any trial that needs them.
	if err := r.save(r.folder); err != nil {
		return err
	}
	if err := r.folder.OpenLog(r.trials, r.intact); err != nil {
		return err
	}
	err := r.runJobs(ctx, workers, jobs)
	if err != nil && ctx.Err() != nil {
		return cmp.Or(r.save(r.folder), ctx.Err())
	}
	return err
}

func (r *run) start(ctx context.Context, workers []model.Worker) error {
	defer addElapsed(&r.manifest.Timings.Prepare, time.Now())
	progress := r.newStage("preparing", float64(len(workers)))
	group, ctx := errgroup.WithContext(ctx)
	for i := range workers {
		group.Go(func() (err error) {
			workers[i], err = r.sweep.Start(ctx, r.backends[i], progress.advancer(1))
			return err
		})
	}
	return progress.finish(group.Wait())
}

func (r *run) runJobs(ctx context.Context, workers []model.Worker, jobs []job) error {
	rows := 0
	for _, next := range jobs {
		rows += next.rows
	}
	progress := r.newStage("trials", float64(rows))
	var recording sync.Mutex
	checkpoint := time.Now()
	defer func() { addElapsed(&r.manifest.Timings.Trials, checkpoint) }()
	group, ctx := errgroup.WithContext(ctx)
	// Worker i starts with job i, and then takes the first that no one has.
	var taken atomic.Int64
	for first, worker := range workers {
		group.Go(func() error {
			for i := first; i < len(jobs); i = len(workers) - 1 + int(taken.Add(1)) {
				next := jobs[i]
				if err := ctx.Err(); err != nil {
					return err
				}
				measures, err := worker.Run(ctx, next.trials, next.wanted, progress.advancer(float64(next.rows)))
				if err == nil {
					recording.Lock()
					err = r.record(next, measures, &checkpoint)
					recording.Unlock()
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return progress.finish(group.Wait())
}

// checkpointInterval bounds what a power cut can lose, without a sync for every quick trial.
const checkpointInterval = 5 * time.Second

// record stores the wanted cells of a finished job.
func (r *run) record(finished job, measures [][][]float64, checkpoint *time.Time) error {
	var records [][]string
	for i, trial := range finished.trials {
		for cell, wanted := range finished.wanted {
			if wanted {
				r.trials.Set(cell, trial, measures[i][cell])
				records = append(records, r.trials.Record(cell, trial))
			}
		}
	}
	if r.folder == nil {
		return nil
	}
	if err := r.folder.Append(records); err != nil || time.Since(*checkpoint) < checkpointInterval {
		return err
	}
	addElapsed(&r.manifest.Timings.Trials, *checkpoint)
	*checkpoint = time.Now()
	return errors.Join(r.folder.Sync(), r.folder.WriteManifest(r.manifest))
}

// A stage adds up the progress of several workers.
type stage struct {
	mutex       sync.Mutex
	report      func(done float64)
	done, total float64
}

func (r *run) newStage(name string, total float64) *stage {
	r.options.Progress(name, 0)
	return &stage{report: func(done float64) { r.options.Progress(name, done) }, total: total}
}

// advancer returns the callback for a call that does the given amount of the total.
func (s *stage) advancer(amount float64) model.Advance {
	return func(share float64) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.done += share * amount
		s.report(min(s.done/s.total, 0.999))
	}
}

func (s *stage) finish(err error) error {
	if err == nil {
		s.report(1)
	}
	return err
}
