package linalg

import (
	"context"
	"errors"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg/resident"
)

// Keep says which coefficients [Solver.RidgePath] returns.
type Keep = resident.Keep

// The choices. Best means of the least leave-one-out error, and the first on a tie.
const (
	KeepBest          = resident.KeepBest          // at the one penalty that is best for all targets together
	KeepBestPerTarget = resident.KeepBestPerTarget // each column at its own best penalty
	KeepAll           = resident.KeepAll           // at every penalty
)

// A Path holds ridge regressions over a list of penalties.
type Path struct {
	// X holds n×k coefficients: a batch for each penalty under KeepAll, and otherwise one batch.
	X []Batch
	// LeaveOneOut and GCV hold each member's mean squared errors, in float64, with a
	// row for each penalty and a column for each target.
	LeaveOneOut, GCV Batch
	// Best[member][target] indexes the penalties; it is −1 for a failed member. A
	// member's targets share one, except under KeepBestPerTarget.
	Best [][]int
	// Reports are those of the smallest penalty.
	Reports []Report
	// AtEdge[member][target] says that the best penalty is the largest of several, or
	// the smallest and not 0, so that a better one may lie outside the list.
	AtEdge [][]bool
}

// RidgePath is [Solver.Ridge] for many penalties, 0 included, from one
// factorisation. It gives the exact error of predicting each row from the others,
// and generalised cross-validation, which is that with all leverages made equal.
// The route QR does not apply.
func (s Solver) RidgePath(ctx context.Context, a, b Batch, lambdas []float64, keep Keep) (Path, error) {
	r, err := s.newRegression(a, b, lambdas...)
	if err != nil {
		return Path{}, err
	}
	if len(lambdas) == 0 {
		return Path{}, errors.New("the path is empty: give at least one penalty")
	}
	k, kept := b.shape[2], 1
	if keep == KeepAll {
		kept = len(lambdas)
	}
	x, scoreShape := r.coefficients(), [3]int{r.members, len(lambdas), k}
	wanted := append(slices.Repeat([]result{x}, kept),
		result{"LeaveOneOut", backend.Float64, scoreShape}, result{"GCV", backend.Float64, scoreShape})
	room, err := s.room(ctx, r.inputs(), wanted...)
	if err != nil {
		return Path{}, err
	}
	path := Path{X: room[:kept:kept], LeaveOneOut: room[kept], GCV: room[kept+1], Best: make([][]int, r.members)}

	columnsAtOnce := max(k, 32, min(a.shape[1], x.shape[1])/4)
	j := r.job(columnsAtOnce, pathCall{inputs: r, lambdas: lambdas, keep: keep, path: path})
	j.diagonalises = true
	j.work += 2 * float64(len(lambdas)) * float64(k)
	j.cpuWork = 2 * float64(kept) * float64(x.shape[1]) * float64(k) // since it finds all that are kept at once
	path.Reports, err = s.stream(ctx, j)
	if path.Reports == nil {
		return Path{}, err
	}
	path.AtEdge = atEdge(path.Best, lambdas)
	for member, report := range path.Reports {
		for l := 0; report.Err != nil && l < kept; l++ {
			path.X[l].blank(member)
		}
	}
	return path, err
}

type pathCall struct {
	inputs  regression
	lambdas []float64
	keep    Keep
	path    Path
}

func (c pathCall) solveMembers(s *backend.Scope, lo, hi int) []Report {
	a, b, options := c.inputs.onDevice(s, lo, hi)
	store := func(first, l int, x backend.Matrix) { c.path.X[l].store(s, lo+first, x) }
	scores, reports := resident.RidgePath(s, a, b, c.lambdas, c.keep, options, store)
	c.inputs.failOnSharedWeights(s, reports)
	c.path.LeaveOneOut.members(lo, hi).assign(scores.LeaveOneOut)
	c.path.GCV.members(lo, hi).assign(scores.GCV)
	targets := c.inputs.b.shape[2]
	copy(c.path.Best[lo:], slices.Collect(slices.Chunk(scores.Best, targets)))
	return reports
}

// atEdge marks the best penalties beyond which the list could be extended.
func atEdge(best [][]int, lambdas []float64) [][]bool {
	least, most := slices.Min(lambdas), slices.Max(lambdas)
	marks := make([]bool, 0, len(best)*len(best[0]))
	for _, indices := range best {
		for _, l := range indices {
			outermost := l >= 0 && (lambdas[l] == most || lambdas[l] == least)
			marks = append(marks, outermost && least < most && lambdas[l] > 0)
		}
	}
	return slices.Collect(slices.Chunk(marks, len(best[0])))
}
