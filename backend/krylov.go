package backend

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

type (
	// A KrylovPlan directs [Scope.LeadingVectors].
	KrylovPlan = kernels.KrylovPlan
	// A KrylovForecast tells its caller how far that is likely to go.
	KrylovForecast = kernels.KrylovForecast
	// A KrylovOutcome is what it has found.
	KrylovOutcome = kernels.KrylovOutcome
)

// LeadingVectors fills the columns of V with the leading right singular vectors of one finite A whose squares are
// in range, by a block Krylov iteration, on a backend that shares the host's memory.
func (s *Scope) LeadingVectors(v, a Matrix, plan KrylovPlan) (outcome KrylovOutcome) {
	fits := s.backend.shared && v.Batch() == 1 && v.Rows() == a.Cols() && (!plan.Squared || a.Rows() == a.Cols())
	planned := 1 <= plan.Width && plan.Width <= kernels.WidestKrylovBlock
	planned = planned && plan.Trace > 0 && plan.Rounding > 0 && plan.Continues != nil
	if !s.conform("LeadingVectors", fits, 1, v, a) || !s.require(planned, "LeadingVectors", "an incomplete plan", a) {
		return outcome
	}
	room := s.Nested()
	defer room.Close()
	s.onHost(func(team *kernels.Team) {
		if a.view.Single {
			outcome = leadingVectors[float32](team, room, v, a, plan)
		} else {
			outcome = leadingVectors[float64](team, room, v, a, plan)
		}
	})
	return outcome
}

func leadingVectors[T kernels.Float](team *kernels.Team, s *Scope, v, a Matrix, plan KrylovPlan) KrylovOutcome {
	room := kernels.KrylovRoom[T]{Basis: workspaceIn[T](s, a.Precision()), Projected: workspaceIn[float64](s, Float64)}
	return kernels.LeadingVectors(team, driver.Member[T](a.view, 0), driver.Member[T](v.view, 0), plan, room)
}

// workspaceIn lends the memory of a scope on the host, which fails if there is none.
func workspaceIn[T kernels.Float](s *Scope, precision Precision) kernels.Workspace[T] {
	return func(n int) []T {
		m := s.New(precision, 1, 1, max(n, 1))
		if s.Err() != nil {
			return nil
		}
		return driver.Member[T](m.view, 0).Data[:n]
	}
}
