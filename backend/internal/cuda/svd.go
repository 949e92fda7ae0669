//go:build cuda

package cuda

import (
	"errors"
	"fmt"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// An svdMethod is one of cuSOLVER's SVD drivers.
type svdMethod int

const (
	batchedJacobi svdMethod = iota
	jacobi
	polar
	qrIteration // slow and sure: the fallback
)

// fastestMethod chooses for a tall matrix.
func fastestMethod(a driver.Matrix) svdMethod {
	const largestBatched, smallestPolar, mostJacobiEntries = 32, 512, 1 << 27 // Jacobi counts its workspace in 32 bits
	switch {
	case a.Rows <= largestBatched:
		return batchedJacobi
	case a.Cols < smallestPolar && a.Rows*a.Cols <= mostJacobiEntries:
		return jacobi
	}
	return polar
}

// svdProblem is A = U·diag(s)·Vᵀ for a tall A, with a verdict on each member.
type svdProblem struct {
	a, u, s, v        driver.Matrix
	solved, notFinite []bool
}

func (p svdProblem) part(part span) svdProblem {
	return svdProblem{
		part.of(p.a), part.of(p.u), part.of(p.s), part.of(p.v), p.solved[part.lo:part.hi], p.notFinite[part.lo:part.hi],
	}
}

func (d *device) SVD(a, u, s, vt driver.Matrix) ([]bool, error) {
	p := svdProblem{a, u, s, vt.T(), make([]bool, a.Batch), make([]bool, a.Batch)}
	if a.Rows < a.Cols {
		p.a, p.u, p.v = a.T(), p.v, p.u
	}
	// The fallback takes every member that this leaves unsolved, even after an error:
	// it needs less memory and accepts more shapes. A broken device fails there too.
	refusal := d.runInParts(func(j *job, part span) { j.svd(fastestMethod(p.a), p.part(part)) }, p.a)
	failed := make([]bool, a.Batch)
	for k := range failed {
		if !p.solved[k] {
			if err := d.run(func(j *job) { j.svd(qrIteration, p.part(span{k, k + 1})) }); err != nil {
				return nil, err
			}
		}
		failed[k] = !p.solved[k] || p.notFinite[k]
	}
	if refusal != nil && !errors.Is(refusal, driver.ErrOutOfMemory) {
		d.refusalNotice.Do(func() { d.notify(fmt.Sprintf("using the slower gesvd for a %d×%d SVD: %v", a.Rows, a.Cols, refusal)) })
	}
	return failed, nil
}

func (j *job) svd(method svdMethod, p svdProblem) {
	m, n, uColumns := p.a.Rows, p.a.Cols, p.a.Cols
	if method == batchedJacobi {
		uColumns = m
	}
	a, info := j.stage(p.a), j.newInfo(p.a)
	u, values, v := j.columnMajor(a, m, uColumns), j.columnMajor(a, n, 1), j.columnMajor(a, n, n)
	largest := j.condition(opNormalize, a)
	operands := func(part span) nvidia.SVD {
		return nvidia.SVD{
			A: columns(part.of(a)), Values: columns(part.of(values)), U: columns(part.of(u)), V: columns(part.of(v)),
			Info: address(part.of(info)), Vectors: p.u.Block != nil,
		}
	}
	unsolved := make([]bool, a.Batch)
	if method == batchedJacobi {
		j.allMembers(func(s *nvidia.Solver, w *nvidia.Workspace, _ int) error {
			return s.GesvdjBatched(w, operands(span{0, a.Batch}))
		})
	} else {
		j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) (err error) {
			unsolved[k], err = factorOne(method, s, w, operands(span{k, k + 1}))
			return err
		})
	}
	j.scale(opDenormalize, p.s, kernels.Whole, values.T(), largest)
	if p.u.Block != nil {
		if method == qrIteration {
			v = v.T()
		}
		j.copy(p.u, kernels.Whole, u)
		j.copy(p.v, kernels.Whole, v)
	}
	j.markInfo(unsolved, info)
	j.markNotFinite(unsolved, j.largestInRow(values.T()))
	j.markNotFinite(p.notFinite, largest)
	for k := range unsolved {
		p.solved[k] = j.err == nil && !unsolved[k]
	}
}

// factorOne reports whether the method perturbed the matrix by more than rounding.
func factorOne(method svdMethod, s *nvidia.Solver, w *nvidia.Workspace, operands nvidia.SVD) (perturbed bool, err error) {
	switch method {
	case jacobi:
		return false, s.Gesvdj(w, operands)
	case qrIteration:
		return false, s.Gesvd(w, operands)
	}
	epsilon := 0x1p-52 // the matrix is normalised, so its largest singular value is at least 1
	if operands.A.Single {
		epsilon = 0x1p-23
	}
	perturbation, err := s.Gesvdp(w, operands)
	return !(perturbation <= epsilon), err
}
