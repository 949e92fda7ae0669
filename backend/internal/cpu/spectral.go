package cpu

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// Eigen and SVD have two engines, which both work in a member's own precision. Package kernels
// needs only Go. A system LAPACK, if one is named, takes large members; what it cannot do, for
// any reason, falls back to the kernels.

// Eigen implements driver.Driver.
func (d *Device) Eigen(a, w, v driver.Matrix) ([]bool, error) {
	return d.eigenBy(d.systemFor(a.Rows), a, w, v)
}

// LeadingEigen is Eigen for as many pairs as w has columns. v may be absent.
func (d *Device) LeadingEigen(a, w, v driver.Matrix) ([]bool, error) { return d.eigenBy(nil, a, w, v) }

func (d *Device) eigenBy(system *library, a, w, v driver.Matrix) ([]bool, error) {
	return d.decomposeEach(a, system,
		func(j *job[float64], e engine[float64]) bool { return j.eigen(a, w, v, e) },
		func(j *job[float32], e engine[float32]) bool { return j.eigen(a, w, v, e) })
}

// SVD implements driver.Driver.
func (d *Device) SVD(a, u, s, vt driver.Matrix) ([]bool, error) {
	if kernels.FitsSmallSVD(a.Rows, a.Cols) {
		return d.smallSVD(a, u, s, vt)
	}
	return d.decomposeEach(a, d.systemFor(s.Cols),
		func(j *job[float64], e engine[float64]) bool { return j.svd(a, u, s, vt, e) },
		func(j *job[float32], e engine[float32]) bool { return j.svd(a, u, s, vt, e) })
}

// A decomposition factors a job's member with an engine, and reports success.
type decomposition[T kernels.Float] func(*job[T], engine[T]) bool

// decomposeEach runs, on every member of a, the decomposition that matches its precision.
func (d *Device) decomposeEach(
	a driver.Matrix, system *library, double decomposition[float64], single decomposition[float32],
) ([]bool, error) {
	return d.factorEach(a, func(k int) (bool, error) {
		if a.Single {
			return single.run(d, k, system)
		}
		return double.run(d, k, system)
	})
}

// run decomposes member k. system may be nil.
func (decompose decomposition[T]) run(d *Device, k int, system *library) (bool, error) {
	if system != nil {
		ok, _ := attempt(d, k, func(j *job[T]) bool { return decompose(j, systemEngine[T]{system, j}) })
		if ok {
			return true, nil
		}
	}
	return attempt(d, k, func(j *job[T]) bool { return decompose(j, ownEngine[T]{j}) })
}

// An engine factors a normalized matrix, which it overwrites, and reports success.
type engine[T kernels.Float] interface {
	// Eigen takes the lower triangle of A, with zeros above it, and a row-major V.
	Eigen(a kernels.Matrix[T], w []T, v kernels.Matrix[T]) bool
	// SVD takes A with no fewer rows than columns.
	SVD(a, u kernels.Matrix[T], s []T, vt kernels.Matrix[T]) bool
	// LikeResults says that A must have the orientation of the vectors. Otherwise it is column-major.
	LikeResults() bool
}

type ownEngine[T kernels.Float] struct{ job *job[T] }

func (e ownEngine[T]) Eigen(a kernels.Matrix[T], w []T, v kernels.Matrix[T]) bool {
	return kernels.Eigen(e.job.team, a, w, v, e.job.vector)
}

func (e ownEngine[T]) SVD(a, u kernels.Matrix[T], s []T, vt kernels.Matrix[T]) bool {
	return kernels.SVD(e.job.team, a, u, s, vt.T(), e.job.vector)
}

func (ownEngine[T]) LikeResults() bool { return false }

// operand returns room for an engine's A.
func (j *job[T]) operand(e engine[T], rows, cols int, rowMajorResults bool) kernels.Matrix[T] {
	if e.LikeResults() && rowMajorResults {
		return j.rowMajor(rows, cols)
	}
	return j.columnMajor(rows, cols)
}

// storeValues undoes a normalization, and reports whether the values are still finite.
func (j *job[T]) storeValues(dst driver.Matrix, values kernels.Matrix[T], factor T) bool {
	kernels.Scale(values, kernels.Whole, 1/factor)
	j.store(j.team, dst, j.member, values)
	return !slices.ContainsFunc(values.Row(0), func(v T) bool {
		if dst.Single {
			v = T(float32(v))
		}
		return v*0 != 0
	})
}

func (j *job[T]) eigen(a, w, v driver.Matrix, e engine[T]) bool {
	work, values, vectors := j.operand(e, a.Rows, a.Cols, true), j.result(w, j.member), j.result(v, j.member)
	if j.err != nil {
		return false
	}
	driver.LoadMember(j.team, work, a, j.member)
	kernels.ZeroAboveDiagonal(j.team, work)
	factor, finite := kernels.Normalize(work)
	if !finite || !e.Eigen(work, values.Row(0), vectors) {
		return false
	}
	kernels.FixSigns(j.team, vectors, kernels.Matrix[T]{})
	j.store(j.team, v, j.member, vectors)
	return j.storeValues(w, values, factor)
}

func (j *job[T]) svd(a, u, s, vt driver.Matrix, e engine[T]) bool {
	uResult, values, vtResult := j.result(u, j.member), j.result(s, j.member), j.result(vt, j.member)
	left, right, tall := uResult, vtResult, a.Rows >= a.Cols
	if !tall {
		a, left, right = a.T(), right.T(), left.T()
	}
	// Far from square, A = Q·R first puts most of the work in matrix products.
	m, n := a.Rows, a.Cols
	viaQR := kernels.QRFirst(m, n, u.Block != nil)
	var work, core kernels.Matrix[T]
	if viaQR {
		work, core = j.columnMajor(m, n), j.operand(e, n, n, tall)
	} else {
		work = j.operand(e, m, n, tall)
		core = work
	}
	if j.err != nil {
		return false
	}
	driver.LoadMember(j.team, work, a, j.member)
	factor, finite := kernels.Normalize(work)
	if !finite {
		return false
	}
	var q kernels.Orthogonal[T]
	if viaQR {
		q = kernels.QR(j.team, work, core)
	}
	if !e.SVD(core, left.Block(0, 0, min(core.Rows, left.Rows), left.Cols), values.Row(0), right) {
		return false
	}
	if viaQR && u.Block != nil {
		q.Expand(j.team, left)
	}
	kernels.FixSigns(j.team, uResult, vtResult)
	j.store(j.team, u, j.member, uResult)
	j.store(j.team, vt, j.member, vtResult)
	return j.storeValues(s, values, factor)
}
