package cpu

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// Eigen and SVD have two engines. Package kernels works in float64 and needs only
// Go. The system's LAPACK, where there is one, takes large members in their own
// precision; what it cannot do, for any reason, falls back to the kernels.

// Eigen implements driver.Driver.
func (d *Device) Eigen(a, w, v driver.Matrix) ([]bool, error) {
	system := d.systemFor(a.Rows)
	return d.factorEach(a, func(k int) (bool, error) {
		if system != nil {
			if ok, _ := d.attemptIn(a, k,
				func(j *job[float64]) bool { return j.eigen(a, w, v, systemEngine[float64]{system, j}) },
				func(j *job[float32]) bool { return j.eigen(a, w, v, systemEngine[float32]{system, j}) }); ok {
				return true, nil
			}
		}
		return attempt(d, k, func(j *job[float64]) bool { return j.eigen(a, w, v, ownEngine{d.team}) })
	})
}

// SVD implements driver.Driver.
func (d *Device) SVD(a, u, s, vt driver.Matrix) ([]bool, error) {
	var system *library
	// Divide and conquer speeds up only the vectors, so for values alone the library wins much later.
	if u.Block != nil || s.Cols >= 4*d.systemSize {
		system = d.systemFor(s.Cols)
	}
	return d.factorEach(a, func(k int) (bool, error) {
		if system != nil {
			if ok, _ := d.attemptIn(a, k,
				func(j *job[float64]) bool { return j.svd(a, u, s, vt, systemEngine[float64]{system, j}) },
				func(j *job[float32]) bool { return j.svd(a, u, s, vt, systemEngine[float32]{system, j}) }); ok {
				return true, nil
			}
		}
		return attempt(d, k, func(j *job[float64]) bool { return j.svd(a, u, s, vt, ownEngine{d.team}) })
	})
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

type ownEngine struct{ team *kernels.Team }

func (e ownEngine) Eigen(a kernels.Matrix[float64], w []float64, v kernels.Matrix[float64]) bool {
	return kernels.Eigen(e.team, a, w, v)
}

func (e ownEngine) SVD(a, u kernels.Matrix[float64], s []float64, vt kernels.Matrix[float64]) bool {
	return kernels.SVD(e.team, a, u, s, vt.T())
}

func (ownEngine) LikeResults() bool { return false }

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
	viaQR := 3*m >= 4*n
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
	var q kernels.Reflectors[T]
	if viaQR {
		q = kernels.QR(j.team, work, core)
	}
	if !e.SVD(core, left.Block(0, 0, min(core.Rows, left.Rows), left.Cols), values.Row(0), right) {
		return false
	}
	if viaQR && u.Block != nil {
		q.Expand(j.team, left)
	}
	j.store(j.team, u, j.member, uResult)
	j.store(j.team, vt, j.member, vtResult)
	return j.storeValues(s, values, factor)
}
