package backend

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// Samples are the rows of a tall, thin [A B], which a device widens, centres and weights as it reads them.
type Samples struct {
	// A and B have one precision, and may lie in any way.
	A, B Matrix
	// Means, unless absent, is the row of their weighted means, in float64.
	Means Matrix
	// Roots, unless absent, is the column of the weights' square roots, in float64.
	Roots Matrix
}

// A sampleReader is a queue that can. Absent operands have no block.
type sampleReader interface {
	FramedNormalEquations(gram, cross, means, a, b, roots driver.Matrix) error
	FramedGradient(gradient, x, means, a, b, roots driver.Matrix) error
}

// ReadsSamples reports whether the device takes A and B as [Samples].
func (s *Scope) ReadsSamples(a, b Matrix) bool {
	_, reads := s.queue.(sampleReader)
	return reads && kernels.SuitsNormalEquations(a.Rows(), a.Cols()+1, b.Cols())
}

// FramedNormalEquations is [Scope.NormalEquations] in float64 for the samples, and fills their Means.
func (s *Scope) FramedNormalEquations(gram, cross Matrix, samples Samples) {
	n, k := samples.A.Cols(), samples.B.Cols()
	if s.samplesFit("FramedNormalEquations", gram.is(n, n) && cross.is(n, k), gram, cross, samples) {
		means, a, b, roots := samples.views()
		s.Fail(s.queue.(sampleReader).FramedNormalEquations(gram.view, cross.view, means, a, b, roots))
	}
}

// FramedGradient sets gradient to Aᵀ(B − A·X) in float64, for samples whose Means are filled.
func (s *Scope) FramedGradient(gradient, x Matrix, samples Samples) {
	n, k := samples.A.Cols(), samples.B.Cols()
	if s.samplesFit("FramedGradient", gradient.is(n, k) && x.is(n, k), gradient, x, samples) {
		means, a, b, roots := samples.views()
		s.Fail(s.queue.(sampleReader).FramedGradient(gradient.view, x.view, means, a, b, roots))
	}
}

// samplesFit is conform for the samples and two batches of their length.
func (s *Scope) samplesFit(primitive string, fits bool, first, second Matrix, samples Samples) bool {
	a, b, means, roots := samples.A, samples.B, samples.Means, samples.Roots
	fits = fits && s.ReadsSamples(a, b) && a.Rows() == b.Rows() && a.Batch() == first.Batch() && first.Precision() == Float64
	doubles := []Matrix{first, second}
	if means.Batch() > 0 {
		doubles, fits = append(doubles, means), fits && means.is(1, a.Cols()+b.Cols())
	}
	outputs := len(doubles)
	if roots.Batch() > 0 {
		doubles, fits = append(doubles, roots), fits && roots.is(a.Rows(), 1) && roots.view.RowStride == 1
	}
	return s.conform(primitive, fits, outputs, doubles...) && s.conform(primitive, true, 0, a, b)
}

func (samples Samples) views() (means, a, b, roots driver.Matrix) {
	count := samples.A.Batch()
	if samples.Roots.Batch() > 0 {
		roots = operand(samples.Roots, count)
	}
	return samples.Means.view, operand(samples.A, count), operand(samples.B, count), roots
}
