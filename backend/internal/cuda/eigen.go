//go:build cuda

package cuda

import (
	"math"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

func (q *queue) Eigen(a, w, v driver.Matrix) ([]bool, error) {
	if err := tooLarge(q.versions, "an eigenproblem", a.Rows, q.versions.LargestSyevd(), "CUDA 13.0"); err != nil {
		return nil, err
	}
	p := decomposition{a, v, w, v, make([]verdict, a.Batch)}
	by := func(routine driver.Routine) func(*job, span) {
		return func(j *job, part span) { j.eigen(routine, p.part(part)) }
	}
	first := q.eigenRoutine(a)
	err := q.runInParts(by(first), a)
	if first == driver.SyevBatched {
		refusal := err
		if err = q.redo(p.verdicts, unsettled, a, by(driver.Syevd)); err == nil {
			q.noteRefusal(refusal, driver.Syevd, a)
		}
	}
	if err == nil {
		err = q.redo(p.verdicts, func(v verdict) bool { return v.state == wrong }, a, by(driver.Gesvd))
	}
	return failures(p.verdicts), err
}

func (j *job) eigen(routine driver.Routine, p decomposition) {
	j.reads(p.a)
	j.writes(p.s, p.v)
	// Xsyevd is hardly quicker in float32, where its vectors are rougher than the CPU's.
	widens := j.info.FavoursFloat64 && routine == driver.Syevd
	a := j.stageSymmetric(p.a, p.a.Single && !widens)
	largest := j.condition(opNormalize, a)
	test := j.startAudit(a, largest)
	var values, descending, vectors, info driver.Matrix
	limit := max(strictLimit, 2*math.Sqrt(float64(a.Rows))) // the shift in eigenBySVD costs about that much
	if routine == driver.Gesvd {
		values, vectors, info = j.eigenBySVD(a, p.verdicts)
		limit = lenientLimit
		descending = values.T()
		j.copy(p.v, kernels.Whole, vectors)
	} else {
		values, vectors, info = j.ascendingEigen(routine, a)
		descending = reversed(values.T())
		j.copy(p.v, kernels.Whole, reversed(vectors))
	}
	j.scale(opDenormalize, p.s, kernels.Whole, descending, largest)
	test.tryOrder(descending, false)
	test.tryVectors(vectors, values, vectors)
	j.markFailures(test.finding(notConverged), info, p.s) // the values may overflow once scaled back
	test.conclude(p.verdicts, values, info, limit)
}

// ascendingEigen overwrites the staged a with its vectors.
func (j *job) ascendingEigen(routine driver.Routine, a driver.Matrix) (values, vectors, info driver.Matrix) {
	values, info = j.columnMajor(a, a.Rows, 1), j.newInfo(a)
	if routine == driver.SyevBatched {
		j.allMembers(func(s *nvidia.Solver, w *nvidia.Workspace, _ int) error {
			return s.SyevBatched(w, columns(a), columns(values), address(info))
		})
	} else {
		j.eachMember(a, func(s *nvidia.Solver, w *nvidia.Workspace, k int) error {
			return s.Syevd(w, columns(member(a, k)), columns(member(values, k)), address(member(info, k)))
		})
	}
	return values, a, info
}

// eigenBySVD uses that A + ‖A‖·I is positive semidefinite, so its SVD is its eigendecomposition.
func (j *job) eigenBySVD(a driver.Matrix, earlier []verdict) (values, vectors, info driver.Matrix) {
	shift := func(m driver.Matrix, sign float64) {
		for k, v := range earlier {
			entries := member(m, k)
			j.apply(driver.Affine, entries, kernels.Whole, entries, entries, 1, sign*v.norm)
		}
	}
	shift(diagonal(a), 1)
	f := j.factorSVD(driver.Gesvd, a, true)
	shift(f.values, -1)
	return f.values, f.u, f.info
}

// reversed views the columns of m from last to first. Only the kernels take such a view.
func reversed(m driver.Matrix) driver.Matrix {
	m.Offset += (m.Cols - 1) * m.ColStride
	m.ColStride = -m.ColStride
	return m
}
