//go:build cuda

package cuda

import (
	"fmt"
	"math"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

func manySmall(a driver.Matrix) bool { return a.Batch > 1 && a.Rows <= smallOrder }

func (d *device) Cholesky(a driver.Matrix) ([]bool, error) {
	return d.factorInParts(func(j *job, part span, failed []bool) {
		a := part.of(a)
		l, info := j.stageSymmetric(a), j.newInfo(a)
		if manySmall(a) {
			list := j.listed(columns(l))
			j.do(func() error { return j.main.solver.PotrfBatched(list, address(info)) })
		} else {
			j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
				return s.Potrf(w, columns(member(l, k)), address(member(info, k)))
			})
		}
		// cuSOLVER does not promise to report NaN or Inf, but any reaches the diagonal.
		diagonal := l
		diagonal.Rows, diagonal.ColStride = 1, l.ColStride+1
		largest := j.largestInRow(diagonal)
		j.copy(a, kernels.Lower, l)
		j.markInfo(failed, info)
		j.markNotFinite(failed, largest)
	}, a)
}

func (d *device) Solve(a, b driver.Matrix) ([]bool, error) {
	return d.factorInParts(func(j *job, part span, failed []bool) {
		a, b := part.of(a), part.of(b)
		lu, x, info := j.stage(a), j.stage(b), j.newInfo(a)
		largest := j.condition(opSanitize, lu)
		pivots := j.rowMajor(false, a.Batch, 1, a.Rows) // room for either width
		if manySmall(a) && b.Cols <= mostBatchedColumns {
			factors, solutions := j.listed(columns(lu)), j.listed(columns(x))
			j.do(func() error { return j.blas.GetrfBatched(factors, address(pivots), address(info)) })
			j.do(func() error { return j.blas.GetrsBatched(factors, address(pivots), solutions) })
			j.markInfo(failed, info)
		} else {
			j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
				return s.Getrf(w, columns(member(lu, k)), address(member(pivots, k)), address(member(info, k)))
			})
			j.markInfo(failed, info)
			j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
				return s.Getrs(w, columns(member(lu, k)), address(member(pivots, k)), columns(member(x, k)), address(member(info, k)))
			})
		}
		j.markNotFinite(failed, largest)
		j.copy(b, kernels.Whole, x)
	}, a, b)
}

func (d *device) QR(a, q, r driver.Matrix) error {
	wantQ := q.Block != nil
	if wantQ && a.Rows*a.Cols > math.MaxInt32 {
		return fmt.Errorf("the GPU forms a Q of at most %d entries, not %d×%d; use the SVD or the CPU", math.MaxInt32, a.Rows, a.Cols)
	}
	_, err := d.factorInParts(func(j *job, part span, failed []bool) {
		a, q, r := part.of(a), part.of(q), part.of(r)
		factors, tau, info := j.stage(a), j.columnMajor(a, a.Cols, 1), j.newInfo(a)
		largest := j.condition(opNormalize, factors)
		// geqrfBatched gives each member few threads, so taller members must be more numerous.
		batched := a.Rows <= 256 && a.Batch >= max(2, a.Rows/16)
		if batched {
			list, tauList := j.listed(columns(factors)), j.listed(columns(tau))
			j.do(func() error { return j.blas.GeqrfBatched(list, tauList) })
		} else {
			j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
				return s.Geqrf(w, columns(member(factors, k)), columns(member(tau, k)), address(member(info, k)))
			})
			j.markInfo(failed, info)
		}
		j.fill(r, kernels.Lower, 0)
		j.scale(opDenormalize, r, kernels.Upper, factors, largest)
		switch {
		case wantQ && batched:
			j.launch(j.kernels.formQ, extent{a.Batch, 1, a.Cols}, alongRows, words{}.views(q, factors, tau.T()).ints(a.Rows))
		case wantQ:
			j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
				return s.Orgqr(w, columns(member(factors, k)), columns(member(tau, k)), address(member(info, k)))
			})
			j.markInfo(failed, info)
			j.copy(q, kernels.Whole, factors)
		}
	}, a)
	return err
}

func (d *device) Eigen(a, w, v driver.Matrix) ([]bool, error) {
	return d.factorInParts(func(j *job, part span, failed []bool) {
		a := part.of(a)
		vectors, values, info := j.stageSymmetric(a), j.columnMajor(a, a.Rows, 1), j.newInfo(a)
		largest := j.condition(opNormalize, vectors)
		if manySmall(a) && j.versions.HasSyevBatched() {
			j.allMembers(func(s *nvidia.Solver, w *nvidia.Workspace, _ int) error {
				return s.SyevBatched(w, columns(vectors), columns(values), address(info))
			})
		} else {
			j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
				return s.Syevd(w, columns(member(vectors, k)), columns(member(values, k)), address(member(info, k)))
			})
		}
		j.scale(opDenormalize, part.of(w), kernels.Whole, reversed(values.T()), largest)
		j.copy(part.of(v), kernels.Whole, reversed(vectors))
		j.markInfo(failed, info)
		j.markNotFinite(failed, j.largestInRow(part.of(w)))
	}, a)
}

// reversed views the columns of m from last to first. Only the kernels take such a view.
func reversed(m driver.Matrix) driver.Matrix {
	m.Offset += (m.Cols - 1) * m.ColStride
	m.ColStride = -m.ColStride
	return m
}
