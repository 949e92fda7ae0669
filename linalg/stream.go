package linalg

import (
	"context"
	"errors"
	"sync"

	"github.com/ridgeless/ridgeless/backend"
)

// A job is one call's work on a batch.
type job struct {
	members   int
	precision backend.Precision
	// work estimates the entries that one member needs on the device, and results
	// counts those that it returns.
	work, results float64
	// allocate makes room for the results, once the call has been checked.
	allocate func()
	// solve stores the results of the members [lo, hi).
	solve func(s *backend.Scope, lo, hi int) []Report
}

// stream runs a job in chunks that fit the budget. Its reports are nil unless the
// results are sound, in whole or in part.
func (s Solver) stream(ctx context.Context, j job) ([]Report, error) {
	if s.Backend == nil {
		return nil, errors.New("the Solver has no Backend: set one from backend.Open")
	}
	if s.Memory < 0 {
		return nil, errors.New("the memory budget is negative: use 0 for the default")
	}
	size := float64(j.precision.Size())
	if err := errors.Join(s.options().Validate(), checkResultSize(float64(j.members)*j.results*size), ctx.Err()); err != nil {
		return nil, err
	}
	j.allocate()
	reports := make([]Report, 0, j.members)
	for length, alone := s.chunkLength(j.work*size), false; len(reports) < j.members; {
		lo := len(reports)
		hi := min(lo+length, j.members)
		chunk, err := s.solveChunk(ctx, j, lo, hi, alone)
		switch full := errors.Is(err, backend.ErrOutOfMemory); {
		case err == nil:
			reports, alone = append(reports, chunk...), false
		case full && hi-lo > 1:
			length = (hi - lo) / 2
		case full && !alone:
			alone = true
		default:
			return nil, err
		}
	}
	failure := &BatchError{reports: reports}
	for i, report := range reports {
		if report.Err != nil {
			failure.Failed = append(failure.Failed, i)
		}
	}
	if failure.Failed != nil {
		return reports, failure
	}
	return reports, nil
}

// crowd lets a member that did not fit beside other calls' chunks try again without them.
var crowd sync.RWMutex

func (s Solver) solveChunk(ctx context.Context, j job, lo, hi int, alone bool) ([]Report, error) {
	turn := crowd.RLocker()
	if alone {
		turn = &crowd
	}
	turn.Lock()
	defer turn.Unlock()
	scope := s.Backend.Scope(ctx)
	defer scope.Close()
	reports := j.solve(scope, lo, hi)
	return reports, scope.Err()
}

// chunkLength returns how many members to solve at once.
func (s Solver) chunkLength(bytesEach float64) int {
	// A GPU wants long batches. A CPU gains nothing once every thread has work.
	const gpuBudget, budgetPerThread, bookkeeping = 4 << 30, 64 << 20, 512
	info, usage := s.Backend.Info(), s.Backend.Usage()
	budget, team := float64(gpuBudget), 1
	if info.Name == "cpu" {
		budget, team = budgetPerThread*float64(info.Threads), info.Threads
	}
	if s.Memory > 0 {
		budget = float64(s.Memory)
	}
	length := int(min(budget, float64(usage.Limit-usage.InUse)) / (bytesEach + bookkeeping))
	if length > team {
		length -= length % team
	}
	return max(length, 1)
}

// workspace estimates the entries needed to factor one member of a and solve for k
// columns, allowing for the slowest route and for members that take different ones.
func workspace(a Batch, k int) float64 {
	long, short := float64(max(a.shape[1], a.shape[2])), float64(min(a.shape[1], a.shape[2]))
	return 6*long*short + 10*short*short + 4*(long+short)*float64(k) + 4*long + 32*short
}
