//go:build cuda

package cuda

import (
	"math"
	"slices"
	"unsafe"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// cuSOLVER's eigensolvers are far quicker than its SVDs, and take batches. So an SVD is found in levels. Each turns
// some last columns of B = A·V and of V by the eigenvectors of those columns' Gram matrix. If their largest singular
// value is t, a column of length σ is then left leaning on the others by about ε·t²/σ. It is settled once that is
// at most slack·ε·σ₁, and the rest go on to the next level. With a slack of 4, the levels end at σ₁ over 4, 2⁶, 2¹⁴ and 2³⁰.

// The slack is in units of float64's ε.
const slackInFloat64, slackInFloat32 = 4, 1 << 20

// mostSharedLevels is how often members go on together. Those whose spectra are alike need five levels at most.
const mostSharedLevels = 6

// A levelled is such an SVD of a batch, in float64. Its matrices are column-major.
type levelled struct {
	*job
	b, v  driver.Matrix
	sigma []float64 // a row for each member
	slack float64
}

// svdByLevels may destroy the staged and normalised a.
func (j *job) svdByLevels(a driver.Matrix, f svdFactors) {
	n := a.Cols
	p := levelled{job: j, b: j.widened(a), v: f.v, sigma: make([]float64, a.Batch*n), slack: slackInFloat64}
	if a.Single {
		p.v, p.slack = j.columnMajor(p.b, n, n), slackInFloat32
	}
	p.settle(0, 0)
	p.orthonormalize()
	j.copy(f.values, kernels.Whole, p.uploadSigma().T())
	j.copy(f.u, kernels.Whole, p.b)
	if a.Single {
		j.copy(f.v, kernels.Whole, p.v)
	}
}

func (p levelled) sigmaOf(k int) []float64 { return p.sigma[k*p.b.Cols : (k+1)*p.b.Cols] }

// settle takes the columns from first on, after so many levels.
func (p levelled) settle(first, levels int) {
	if first == p.b.Cols || p.err != nil {
		return
	}
	if levels >= mostSharedLevels && p.b.Batch > 1 {
		for k := range p.b.Batch {
			levelled{p.job, member(p.b, k), member(p.v, k), p.sigmaOf(k), p.slack}.settle(first, levels)
		}
		return
	}
	p.briefly(func() { p.turn(first) })
	next := p.b.Cols
	for k := range p.b.Batch {
		next = min(next, p.firstUnsettled(p.sigmaOf(k), first))
	}
	p.settle(next, levels+1)
}

func (p levelled) firstUnsettled(sigma []float64, first int) int {
	least := sigma[first] * sigma[first] / (p.slack * sigma[0])
	// No column leans by more than its length, so all are settled once the least is well within the error allowed.
	const margin = 64
	if margin*least <= p.slack*epsilon(p.b)*sigma[0] {
		return len(sigma)
	}
	next := first + 1
	for next < len(sigma) && !(sigma[next] < least) {
		next++
	}
	return next
}

// turn does one level, and notes the lengths of its columns.
func (p levelled) turn(first int) {
	n, width := p.b.Cols, p.b.Cols-first
	b, v := columnRange(p.b, first, n), columnRange(p.v, first, n)
	gram := p.columnMajor(b, width, width)
	p.gemm(1, b.T(), b, 0, gram.T())
	largest := p.condition(opNormalize, gram)
	ascending, vectors, _ := p.ascendingEigen(p.eigenRoutine(gram), gram) // the audit finds any failure
	squares, rotation := p.rowMajor(false, b.Batch, 1, width), p.stage(reversed(vectors))
	p.scale(opDenormalize, squares, kernels.Whole, reversed(ascending.T()), largest)

	p.gemm(1, rotation.T(), p.stage(b).T(), 0, b.T())
	if first == 0 {
		p.copy(v, kernels.Whole, rotation)
	} else {
		p.gemm(1, rotation.T(), p.stage(v).T(), 0, v.T())
	}
	for at, square := range p.values(squares) {
		sigma, i := p.sigmaOf(at/width), first+at%width
		sigma[i] = math.Sqrt(max(square, 0))
		if i > 0 { // across levels, rounding may have broken the order
			sigma[i] = min(sigma[i], sigma[i-1])
		}
	}
}

func (p levelled) uploadSigma() (rows driver.Matrix) {
	rows = p.rowMajor(false, p.b.Batch, 1, p.b.Cols)
	p.upload(address(rows), unsafe.Slice((*byte)(unsafe.Pointer(&p.sigma[0])), 8*len(p.sigma)))
	return rows
}

// orthonormalize overwrites B with the Q of B = Q·R, where R has a positive diagonal and is nearly Σ.
func (p levelled) orthonormalize() {
	const clearance = 1 << 16 // over the leaning, beyond which the columns are nearly orthogonal
	n := p.b.Cols
	for sigma := range slices.Chunk(p.sigma, n) {
		if !(sigma[n-1] > clearance*p.slack*epsilon(p.b)*sigma[0]) {
			p.orthonormalizeByReflectors()
			return
		}
	}
	// Cholesky's rounding scales with the columns, so their lengths do no harm.
	gram := p.rowMajor(false, p.b.Batch, n, n)
	p.gemm(1, p.b.T(), p.b, 0, gram)
	p.choleskyByPanels(gram)
	p.solveTriangular(kernels.Lower, gram, p.b.T())
}

func (p levelled) orthonormalizeByReflectors() {
	tau := p.geqrf(p.b)
	pivots := p.rowMajor(false, p.b.Batch, 1, p.b.Cols)
	p.copy(pivots, kernels.Whole, diagonal(p.b))
	p.orgqr(p.b, tau)
	pivots.RowStride = 0
	p.apply(driver.FlipSign, p.b, kernels.Whole, p.b, pivots, 0, 0)
}
