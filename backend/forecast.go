package backend

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// A Forecast is what [Scope.Foretell] expects of a matrix's singular values.
type Forecast = kernels.Forecast

// Foretell judges one A by eliminating a sample of it, on a backend that shares the host's memory.
func (s *Scope) Foretell(a Matrix, plan EliminationPlan) (forecast Forecast) {
	if !s.conform("Foretell", s.backend.shared && a.Batch() == 1, 0, a) {
		return forecast
	}
	room := s.Nested()
	defer room.Close()
	s.onHost(func(team *kernels.Team) {
		if a.view.Single {
			forecast = kernels.Foretell(team, driver.Member[float32](a.view, 0), plan, workspaceIn[float32](room, Float32))
		} else {
			forecast = kernels.Foretell(team, driver.Member[float64](a.view, 0), plan, workspaceIn[float64](room, Float64))
		}
	})
	return forecast
}
