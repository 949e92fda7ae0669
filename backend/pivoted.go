package backend

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// PivotedCholesky chooses independent columns of one positive semi-definite A, whose
// lower triangle it reads. It returns all columns in order, the chosen ones first, and
// the new upper trapezoidal R for which RᵀR has the chosen rows of A[order, order]. R has
// a row for each chosen column, and is absent if there is none.
//
// Column j is chosen only while the earlier ones leave more than floors[j] > 0 of its
// diagonal entry. It also stops once what is left has a 2-norm of about negligible², which may be 0.
// cuSOLVER has no such routine, so a GPU sends A to the host.
func (s *Scope) PivotedCholesky(a Matrix, floors []float64, negligible float64) (order []int, r Matrix) {
	n := a.Rows()
	if !s.conform("PivotedCholesky", a.Batch() == 1 && a.is(n, n) && len(floors) == n, 0, a) {
		return nil, Matrix{}
	}
	var work Host
	if s.backend.shared {
		r = s.New(a.Precision(), 1, n, kernels.PaddedStride[float32](n)).ColRange(0, n)
		work = Host{r.view}
	} else {
		work = stagingFor(a.view)
	}
	s.Download(work, a.T())
	if s.Err() != nil {
		return nil, Matrix{}
	}
	var rank int
	s.onHost(func(team *kernels.Team) {
		if work.view.Single {
			order, rank = kernels.PivotedCholesky(team, driver.Member[float32](work.view, 0), floors, negligible)
		} else {
			order, rank = kernels.PivotedCholesky(team, driver.Member[float64](work.view, 0), floors, negligible)
		}
	})
	if rank == 0 {
		s.Free(r)
		return order, Matrix{}
	}
	if !s.backend.shared {
		work.view.Rows = rank
		r = s.New(a.Precision(), 1, rank, n)
		s.Upload(r, work)
	}
	s.ZeroAboveDiagonal(r.Block(0, 0, rank, rank).T())
	return order, r.RowRange(0, rank)
}

// Echelon returns the new QᵀM of [kernels.Echelon] for each member of M, in float64, and completes its plan. A GPU sends M to the host.
func (s *Scope) Echelon(m Matrix, plans []*kernels.EchelonPlan) (form Matrix) {
	rows, cols := m.Rows(), m.Cols()
	form = s.New(Float64, m.Batch(), cols, kernels.PaddedStride[float64](rows)).ColRange(0, rows).T()
	fits := len(plans) == m.Batch()
	for _, plan := range plans {
		plan.Steps, plan.Live = 0, plan.Scales
		fits = fits && len(plan.Scales) == cols
	}
	if !s.conform("Echelon", fits, 1, form, m) {
		return form
	}
	work := Host{form.T().view}
	if !s.backend.shared {
		work = stagingFor(form.T().view)
	}
	s.Download(work, m.T())
	if s.Err() != nil {
		return form
	}
	s.onHost(func(team *kernels.Team) {
		driver.EachMember(team, len(plans), 8*rows*rows*cols, func(k int) {
			kernels.Echelon(team, driver.Member[float64](work.view, k).T(), plans[k])
		})
	})
	if !s.backend.shared {
		s.Upload(form.T(), work)
	}
	return form
}

// GatherColumns returns a new matrix whose column j is column order[j] of one matrix
// A. It is laid out as A is, by rows or by columns.
func (s *Scope) GatherColumns(a Matrix, order []int) Matrix {
	var gathered Matrix
	if a.view.ColStride == 1 {
		gathered = s.New(a.Precision(), 1, a.Rows(), len(order))
	} else {
		gathered = s.New(a.Precision(), 1, len(order), a.Rows()).T()
	}
	outside := func(j int) bool { return j < 0 || j >= a.Cols() }
	if !s.conform("GatherColumns", !slices.ContainsFunc(order, outside), 1, gathered, a) {
		return gathered
	}
	if !s.backend.shared {
		s.gatherAsMembers(gathered, a, order)
		return gathered
	}
	to, from := gathered.view, a.view
	s.onHost(func(team *kernels.Team) {
		if from.Single {
			kernels.GatherColumns(team, driver.Member[float32](to, 0), driver.Member[float32](from, 0), order)
		} else {
			kernels.GatherColumns(team, driver.Member[float64](to, 0), driver.Member[float64](from, 0), order)
		}
	})
	return gathered
}

// gatherAsMembers takes each column for a member, so that a GPU copies all of them in one step.
func (s *Scope) gatherAsMembers(dst, src Matrix, order []int) {
	asMembers := func(m Matrix) Matrix {
		v := &m.view
		v.Batch, v.BatchStride, v.Cols = v.Cols, v.ColStride, 1
		return m
	}
	pairs := make([][2]int, len(order))
	for to, from := range order {
		pairs[to] = [2]int{to, from}
	}
	s.CopyMembers(asMembers(dst), asMembers(src), pairs)
}
