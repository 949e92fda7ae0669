package linalg

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A job is one call's work on a batch.
type job struct {
	members int
	// work estimates the entries that one member needs on the device.
	work float64
	// cpuWork is the entries that it needs besides, if the device is a CPU.
	cpuWork float64
	// sharedWork is the entries that a chunk needs however short it is, and leastChunk
	// the members that repay that.
	sharedWork float64
	leastChunk int
	// diagonalises says that every member takes an SVD or an eigendecomposition.
	diagonalises bool

	solver chunkSolver
}

// A chunkSolver holds a call's inputs, and the room for its results.
type chunkSolver interface {
	// solveMembers stores the results of the members [lo, hi).
	solveMembers(s *backend.Scope, lo, hi int) []Report
}

// check refuses settings that no job can run with.
func (s Solver) check(ctx context.Context) error {
	if s.Backend == nil {
		return errors.New("the Solver has no Backend: set one from backend.Open")
	}
	if s.Memory < 0 {
		return errors.New("the memory budget is negative: use 0 for the default")
	}
	return errors.Join(s.options().Validate(), ctx.Err())
}

// stream runs a job in chunks that fit the budget. Its reports are nil unless the
// results are sound, in whole or in part.
func (s Solver) stream(ctx context.Context, j job) ([]Report, error) {
	reports, err := s.streamMembers(ctx, j, 0, j.members)
	if err != nil {
		return nil, err
	}
	return reports, failureOf(reports)
}

// streamMembers does that for the members [first, end).
func (s Solver) streamMembers(ctx context.Context, j job, first, end int) ([]Report, error) {
	others := joinCrowd(s.Backend)
	defer leaveCrowd(s.Backend)
	if s.Backend.SharesHostMemory() {
		j.work += j.cpuWork
	}

	var reports []Report
	length, alone := s.chunkLength(j), false
	for first+len(reports) < end {
		lo := first + len(reports)
		hi := min(lo+length, end)
		chunk, err := s.solveChunk(ctx, j, lo, hi, others, alone)
		if errors.Is(err, errPiecemeal) {
			chunk, err = s.streamOnHost(ctx, j, lo, hi)
		}
		full := errors.Is(err, backend.ErrOutOfMemory)
		switch {
		case err == nil && len(chunk) == end-first:
			reports = chunk
		case err == nil:
			reports = append(slices.Grow(reports, end-lo), chunk...)
			alone = false
		case full && hi-lo > 1:
			length = (hi - lo) / 2
		case full && !alone:
			alone = true
		default:
			return nil, err
		}
	}
	return reports, nil
}

// failureOf returns a *BatchError if any member failed.
func failureOf(reports []Report) error {
	var failed []int
	for i := range reports {
		if reports[i].Err != nil {
			failed = append(failed, i)
		}
	}
	if failed == nil {
		return nil
	}
	return &BatchError{Failed: failed, reports: reports}
}

func (s Solver) solveChunk(ctx context.Context, j job, lo, hi int, others *crowd, alone bool) ([]Report, error) {
	if err := others.places.Acquire(ctx, placesFor(alone)); err != nil {
		return nil, err
	}
	defer others.places.Release(placesFor(alone))
	length := s.pieceLength(j, hi-lo)
	if length == hi-lo {
		return s.solvePiece(ctx, j, lo, hi)
	}
	reports, errs := make([]Report, hi-lo), make([]error, (hi-lo+length-1)/length)
	stopped := s.Backend.ForEach(ctx, len(errs), func(piece int) {
		first := lo + piece*length
		var own []Report
		own, errs[piece] = s.solvePiece(ctx, j, first, min(first+length, hi))
		copy(reports[first-lo:], own)
	})
	return reports, cmp.Or(stopped, cmp.Or(errs...))
}

func (s Solver) solvePiece(ctx context.Context, j job, lo, hi int) ([]Report, error) {
	scope := s.Backend.Scope(ctx)
	defer scope.Close()
	if !s.Backend.SharesHostMemory() && hi-lo > fewMembers {
		scope.Limit(j.mostPrimitives(hi-lo), errPiecemeal)
	}
	reports := j.solver.solveMembers(scope, lo, hi)
	return reports, scope.Err()
}

// pieceLength cuts a chunk into pieces that the CPU's threads solve from start to end. A
// piece then stays in cache from one primitive to the next, and the bookkeeping is shared too.
func (s Solver) pieceLength(j job, members int) int {
	const (
		leastWork, cachedWork = 1 << 15, 1 << 20 // in a job's entries, which allow for the slowest route
		worthyWork            = 1 << 18          // which repays a piece's bookkeeping
		teamWork              = 1 << 24          // of a member that keeps many threads busy by itself
		piecesPerThread       = 4
		lanes                 = 16 // small members are solved that many at once
	)
	if members == 1 || j.work*float64(members) <= leastWork || j.sharedWork > 0 {
		return members
	}
	if !s.Backend.SharesHostMemory() {
		return s.queuedLength(j, members)
	}
	threads := s.Backend.Info().Threads
	if members < threads && j.work > teamWork {
		return members
	}
	length := min(int(cachedWork/j.work), members/(piecesPerThread*threads))
	length = max(length, min(int(worthyWork/j.work), (members+threads-1)/threads), 1)
	if j.work*lanes <= 2*cachedWork {
		length = min((length+lanes-1)/lanes*lanes, max((members+threads-1)/threads, length))
	}
	return min(length, members)
}

// queuedLength cuts a chunk into a piece for each of a GPU's queues, so that their transfers, their bookkeeping
// on the host and their kernels overlap.
func (s Solver) queuedLength(j job, members int) int {
	const leastWork = 1 << 20 // in a piece
	fewestMembers := 16
	if j.diagonalises { // which takes nearly as long for a few members as for many
		fewestMembers = 64
	}
	pieces := max(1, min(s.Backend.Queues(), members/fewestMembers, int(j.work*float64(members)/leastWork)))
	return (members + pieces - 1) / pieces
}

// chunkLength returns how many members to solve at once.
func (s Solver) chunkLength(j job) int {
	if j.members == 1 {
		return 1
	}
	// A GPU wants long batches. A CPU gains nothing once every thread has work.
	const gpuBudget, budgetPerThread, bookkeeping = 4 << 30, 64 << 20, 512
	info, usage := s.Backend.Info(), s.Backend.Usage()
	size := float64(backend.Float64.Size()) // float32 may be computed in float64
	each, shared := j.work*size+bookkeeping, j.sharedWork*size
	budget, team := float64(gpuBudget), 1
	if s.Backend.SharesHostMemory() {
		budget, team = budgetPerThread*float64(info.Threads), info.Threads
	}
	budget = shared + max(budget, each*float64(j.leastChunk))
	if s.Memory > 0 {
		budget = float64(s.Memory)
	}
	budget = min(budget, float64(usage.Limit-usage.InUse))
	// If the shared part alone is over the budget, a short chunk saves little.
	length := int(max(budget-shared, budget/4) / each)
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
