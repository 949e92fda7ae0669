//go:build cuda

package cuda

import (
	"fmt"
	"math"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

func (q *queue) Solve(a, b driver.Matrix) ([]bool, error) {
	if err := q.refuseLargeLU(a); err != nil {
		return nil, err
	}
	return q.withVerdicts(func(j *job, part span, marks driver.Matrix) { j.solve(part.of(a), part.of(b), marks) }, a, b)
}

func (q *queue) SolveMarking(a, b, marks driver.Matrix) error {
	if err := q.refuseLargeLU(a); err != nil {
		return err
	}
	return q.runInParts(func(j *job, part span) { j.solve(part.of(a), part.of(b), part.of(marks)) }, a, b)
}

func (d *device) refuseLargeLU(a driver.Matrix) error {
	return tooLarge(d.versions, "an LU factorisation", a.Rows, d.versions.LargestGetrf(), "CUDA 13.4 Update 1")
}

func (j *job) solve(a, b, marks driver.Matrix) {
	j.reads(a)
	j.writes(b, marks)
	lu, x, info := j.stage(a), j.stage(b), j.newInfo(a)
	largest := j.condition(opSanitize, lu)
	pivots := j.rowMajor(false, a.Batch, 1, a.Rows) // room for either width
	if j.luRoutine(b) == driver.GetrfBatched {
		factors, solutions := j.listed(columns(lu)), j.listed(columns(x))
		j.do(func() error { return j.stream.blas.GetrfBatched(factors, address(pivots), address(info)) })
		j.do(func() error { return j.stream.blas.GetrsBatched(factors, address(pivots), solutions) })
	} else {
		unread := j.rowMajor(true, a.Batch, 1, 1) // a bad argument is in the status too
		j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
			factors, order := columns(member(lu, k)), address(member(pivots, k))
			if err := s.Getrf(w, factors, order, address(member(info, k))); err != nil {
				return err
			}
			return s.Getrs(w, factors, order, columns(member(x, k)), address(member(unread, k)))
		})
	}
	j.copy(b, kernels.Whole, x)
	j.markFailures(marks, info, largest)
}

func (q *queue) QR(a, orthonormal, r driver.Matrix) error {
	if orthonormal.Block != nil && a.Rows*a.Cols > math.MaxInt32 {
		return fmt.Errorf("the GPU forms a Q of at most %d entries, not %d×%d; use the SVD or the CPU",
			math.MaxInt32, a.Rows, a.Cols)
	}
	return q.runInParts(func(j *job, part span) { j.qr(part.of(a), part.of(orthonormal), part.of(r)) }, a)
}

func (j *job) qr(a, q, r driver.Matrix) {
	if j.qrRoutine(a) == driver.BlockQR {
		j.smallQR(a, q, r)
		return
	}
	j.reads(a)
	j.writes(q, r)
	factors := j.stage(a)
	largest := j.condition(opNormalize, factors)
	tau := j.geqrf(factors)
	j.fill(r, kernels.Lower, 0)
	j.scale(opDenormalize, r, kernels.Upper, factors, largest)
	if q.Block != nil {
		j.orgqr(factors, tau)
		j.copy(q, kernels.Whole, factors)
	}
}

// geqrf overwrites the staged a with R and its reflectors, and returns their weights.
func (j *job) geqrf(a driver.Matrix) (tau driver.Matrix) {
	tau = j.columnMajor(a, a.Cols, 1)
	unread := j.rowMajor(true, a.Batch, 1, 1) // only a bad argument fails, and that is in the status too
	j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
		return s.Geqrf(w, columns(member(a, k)), columns(member(tau, k)), address(member(unread, k)))
	})
	return tau
}

// orgqr overwrites those factors with Q.
func (j *job) orgqr(a, tau driver.Matrix) {
	unread := j.rowMajor(true, a.Batch, 1, 1)
	j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
		return s.Orgqr(w, columns(member(a, k)), columns(member(tau, k)), address(member(unread, k)))
	})
}
