//go:build cuda

package cuda

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

func (q *queue) Gemm(alpha float64, a, b driver.Matrix, beta float64, c driver.Matrix) error {
	return q.runInParts(func(j *job, part span) {
		j.reads(a, b)
		j.writes(c)
		j.gemm(alpha, part.of(a), part.of(b), beta, part.of(c))
	}, c)
}

// gemm computes Cᵀ = Bᵀ·Aᵀ, because the row-major C is cuBLAS's Cᵀ.
func (j *job) gemm(alpha float64, a, b driver.Matrix, beta float64, c driver.Matrix) {
	a, b = j.unshared(a), j.unshared(b)
	j.require32(a, b, c)
	left, leftIsTransposed := stored(b)
	right, rightIsTransposed := stored(a)
	j.do(func() error {
		return j.stream.blas.Gemm(!leftIsTransposed, !rightIsTransposed, alpha, left, right, beta, columns(c.T()))
	})
}

// unshared gives each member its own copy of a broadcast operand: cuBLAS's manual
// forbids a stride of zero.
func (j *job) unshared(m driver.Matrix) driver.Matrix {
	if m.Batch == 1 || m.BatchStride != 0 {
		return m
	}
	copies := j.rowMajor(m.Single, m.Batch, m.Rows, m.Cols)
	j.copy(copies, kernels.Whole, m)
	return copies
}

func (q *queue) Syrk(alpha float64, a driver.Matrix, beta float64, c driver.Matrix) error {
	return q.runInParts(func(j *job, part span) {
		a, c := part.of(a), part.of(c)
		j.reads(a)
		j.writes(c)
		j.require32(a, c)
		if j.syrkRoutine(a) == driver.SyrkByGemm {
			j.syrkByGemm(alpha, a, beta, c)
			return
		}
		for k := range c.Batch {
			x, transposed := stored(member(a, k))
			j.do(func() error { return j.stream.blas.Syrk(transposed, alpha, x, beta, columns(member(c, k).T())) })
		}
	}, c)
}

// syrkByGemm does up to twice the arithmetic, in bands of rows that end at the diagonal. But
// cuBLAS has no batched syrk, and one small triangle has too few tiles to fill a GPU.
func (j *job) syrkByGemm(alpha float64, a driver.Matrix, beta float64, c driver.Matrix) {
	product, all := j.rowMajor(c.Single, c.Batch, c.Rows, c.Cols), span{0, a.Cols}
	a = j.unshared(a)
	height := syrkBandHeight(a)
	for top := 0; top < c.Rows; top += height {
		band := span{top, min(top+height, c.Rows)}
		before := span{0, band.hi}
		j.gemm(alpha, block(a, band, all), block(a, before, all).T(), 0, block(product, band, before))
	}
	if beta == 0 {
		j.copy(c, kernels.Lower, product)
	} else {
		j.apply(driver.Add, c, kernels.Lower, product, c, 1, beta)
	}
}
