package backend

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

type (
	// A CutPlan directs [Scope.SolveAboveCutoff].
	CutPlan = kernels.CutPlan
	// A CutOutcome is what it has found.
	CutOutcome = kernels.CutOutcome
)

// SolveAboveCutoff overwrites Y with the X that solves (G + λI)·X = Y in the eigenvectors of G above the square of
// a cut-off, and has no part along the others. It takes one float64 G, whose lower triangle it reads, on a backend
// that shares the host's memory. If the outcome has no rank, Y is lost.
func (s *Scope) SolveAboveCutoff(gram, y Matrix, plan CutPlan) (outcome CutOutcome) {
	fits := s.backend.shared && gram.Precision() == Float64 && y.Batch() == 1 && gram.is(y.Rows(), y.Rows())
	planned := plan.Cutoff > 0 && plan.Lambda >= 0 && plan.Tolerance > 0
	if !s.conform("SolveAboveCutoff", fits, 1, y, gram) || !s.require(planned, "SolveAboveCutoff", "an incomplete plan", gram) {
		return outcome
	}
	room := s.Nested()
	defer room.Close()
	s.onHost(func(team *kernels.Team) {
		g, x := driver.Member[float64](gram.view, 0), driver.Member[float64](y.view, 0)
		outcome = kernels.SolveAboveCutoff(team, g, x, plan, workspaceIn[float64](room, Float64))
	})
	return outcome
}
