package resident

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// A lanczos finds the top eigenvectors of one G = TᵀT on a GPU, by block Lanczos with full
// reorthogonalisation. It starts on T or on G. At each check it predicts the steps that are
// left, and forms G or gives up if that is cheaper.
type lanczos struct {
	lanczosCosts
	tall         backend.Matrix // T, or absent
	gram         backend.Matrix // both triangles of G, or absent
	scale, trace float64        // the largest entry of G's diagonal, and their sum
	// budget is what the steps that are left may cost.
	budget float64

	size      int            // of the basis
	basis     backend.Matrix // the rows of V
	projected backend.Matrix // V·G·Vᵀ/scale
	// block holds the next rows of V as columns, and rest what the basis leaves of G times the last ones.
	block, rest backend.Matrix
	// findings take the k values, their squared residuals and the verdict on the blocks to the host together.
	findings backend.Matrix
}

// run fills vectors, and returns the eigenvalues. It returns nil if the iteration is too
// slow, or may have missed a repeated eigenvalue. G, if it is formed, belongs to parent.
func (l *lanczos) run(parent *backend.Scope, vectors backend.Matrix) []float64 {
	s := parent.Nested()
	defer s.Close()
	l.start(s, vectors.Precision())
	lastExcess := math.Inf(1)
	goal := l.usualSteps() * l.width
	for goal <= l.n/2 && s.Err() == nil {
		steps := (goal - l.size) / l.width
		l.extend(s, goal)
		values, y, excess := l.check(s)
		if values == nil {
			return nil
		}
		if excess <= 1 {
			s.Gemm(1, l.basis.RowRange(0, l.size).T(), y, 0, vectors)
			return values
		}
		s.Free(y)
		left := l.stepsLeft(values, excess, math.Pow(lastExcess/excess, 1/float64(steps)))
		lastExcess = excess
		// The longer it has run, the less a prediction is trusted.
		spent := l.costOfSteps(0, float64(l.size/l.width), true)
		tooSlow := l.costOfSteps(l.size, left, true) > min(l.budget, 2*l.budget-spent)
		if !present(l.gram) && l.wantsGram(left) {
			l.formGram(parent)
		}
		if present(l.gram) && tooSlow {
			return nil
		}
		goal = l.nextCheck(l.size, left, present(l.gram))
	}
	return nil
}

// wantsGram reports whether G would repay itself in the steps that are left, or would
// have by now, or whether those on T would cost more than forming and factoring it.
func (l *lanczos) wantsGram(left float64) bool {
	saving := l.stepCost(l.size, false) - l.stepCost(l.size, true)
	repays := max(left, float64(l.size/l.width)/2)*saving > l.gramCost()
	return repays || l.costOfSteps(l.size, left, false) > l.gramCost()+l.budget
}

// stepsLeft predicts how many more will converge, given the Ritz values, the worst residual
// over its tolerance, and the factor by which the last step shrank that.
func (l *lanczos) stepsLeft(values []float64, excess, rate float64) float64 {
	// The top of a random matrix's spectrum is at most 4 times its mean, and is crowded.
	const flatness, stepsPerDigit = 5, 0.7
	taken := float64(l.size / l.width)
	// Convergence speeds up as it goes, so the rate overstates what is left.
	atThisRate := math.Log(excess) / max(math.Log(rate), 0.05) / 2
	meanOfRest := (l.trace - floats.Sum(values)) / float64(l.n-l.k)
	if values[l.k-1] <= flatness*meanOfRest {
		crowding := math.Cbrt(float64(l.n) / float64(l.width))
		sorting := float64(2 * l.k / l.width) // the steps before the last value starts to converge
		// The last Ritz value starts far too low, and the middle one says more.
		if values[l.k/2] <= flatness*meanOfRest {
			sorting = 10 + 7*float64(l.k)/float64(l.width) // as measured on Gaussian matrices
		}
		ifRandom := stepsPerDigit*math.Log10(excess)*crowding + max(sorting-taken, 0)
		if taken > sorting+ifRandom/2 { // a smooth spectrum, such as a Laplacian's, is more crowded still
			return max(ifRandom, atThisRate)
		}
		return ifRandom
	}
	if taken >= 2*float64(l.usualSteps()) {
		return atThisRate
	}
	// An early rate may be far too slow. The rest of the trace has room for only so many values near the last.
	neighbours := meanOfRest * float64(l.n-l.k) / values[l.k-1]
	return min(atThisRate, math.Log(excess)*math.Sqrt(max(neighbours, 0)/float64(l.width))/4)
}

func (l *lanczos) start(s *backend.Scope, precision backend.Precision) {
	l.size, l.basis, l.projected = 0, backend.Matrix{}, backend.Matrix{}
	l.findings = s.New(backend.Float64, 1, 2*l.k+1, 1)
	s.Fill(l.findings, 0)
	// Both are stored by columns, which are long enough to fill vectors.
	l.rest, l.block = s.New(precision, 1, l.width, l.n).T(), s.New(precision, 1, l.width, l.n).T()
	s.FillNormal(l.rest.T(), probeStream, 0, 1)
	q, _ := s.QR(l.rest, true)
	s.Copy(l.block, q)
}

func (l *lanczos) formGram(s *backend.Scope) {
	sys := system{tall: l.tall, members: newMembers(1)}
	sys.formGram(s)
	s.MirrorLower(sys.gram)
	l.gram = sys.gram
}

// apply sets dst = G·X/scale.
func (l *lanczos) apply(s *backend.Scope, dst, x backend.Matrix) {
	if present(l.gram) {
		s.SymmetricProduct(1/l.scale, l.gram, x, dst)
		return
	}
	s.TakeRoundTrip(l.tall, backend.RoundTrip{Alpha: 1 / l.scale, X: x, Y: dst})
}

// extend grows the basis to the given size.
func (l *lanczos) extend(s *backend.Scope, goal int) {
	if l.projected.Rows() < goal {
		precision, room := l.rest.Precision(), min(2*goal, l.n/2)
		l.basis = enlarge(s, precision, l.basis, room+l.width, l.n)
		l.projected = enlarge(s, precision, l.projected, room, room)
	}
	for ; l.size < goal; l.size += l.width {
		end := l.size + l.width
		s.Copy(l.basis.RowRange(l.size, end), l.block.T())
		l.apply(s, l.rest, l.block)
		near := max(0, l.size-l.width)
		recent := l.basis.RowRange(near, end)
		h := l.projected.Block(l.size, near, l.width, end-near).T()
		s.Gemm(1, recent, l.rest, 0, h)
		s.Gemm(-1, recent.T(), h, 1, l.rest)
		l.nextBlock(s, l.basis.RowRange(0, end))
	}
}

// check returns the k Ritz values, their vectors y in the basis, and the largest ratio of a
// residual to rounding level. The values are nil if the iteration cannot be trusted.
func (l *lanczos) check(s *backend.Scope) (values []float64, y backend.Matrix, excess float64) {
	k, eps := l.k, l.rest.Precision().Epsilon()
	theta, y, failed := s.LeadingEigen(l.projected.Block(0, 0, l.size, l.size), k)
	// G·Vᵀy − θ·Vᵀy is rest times the last block of y.
	residuals := s.Product(l.rest, y.RowRange(l.size-l.width, l.size))
	squares := s.ReduceRows(backend.SumSquares, residuals.T())
	s.Copy(l.findings.RowRange(0, k), theta.T())
	s.Copy(l.findings.RowRange(k, 2*k), squares)
	s.Free(theta, residuals, squares)
	found := s.Values(l.findings)
	if failed[0] || found[2*k] != 0 {
		return nil, y, 0
	}
	rounding := 8 * eps * found[0]
	// A triplet's residual is that of its eigenvector over σ, which leaves float32 no digit to spare.
	if l.rest.Precision() == backend.Float32 && found[k-1] > 0 {
		const mostTightening = 8
		rounding /= min(math.Sqrt(found[0]/found[k-1]), mostTightening)
	}
	excess = math.Sqrt(slices.Max(found[k:2*k])) / rounding
	values = slices.Clone(found[:k])
	floats.Scale(l.scale, values)
	if excess <= 1 && mayHideCopies(found[:k], l.width, rounding) {
		return nil, y, 0
	}
	return values, y, excess
}

// enlarge frees m and returns it padded with zeros.
func enlarge(s *backend.Scope, precision backend.Precision, m backend.Matrix, rows, cols int) backend.Matrix {
	larger := s.New(precision, 1, rows, cols)
	s.Fill(larger, 0)
	if present(m) {
		s.Copy(larger.Block(0, 0, m.Rows(), m.Cols()), m)
		s.Free(m)
	}
	return larger
}

// mayHideCopies reports whether a value above the last fills a whole block, which is as many copies as the
// iteration is sure to find. No check of the residuals would show that the last has taken the place of one more.
func mayHideCopies(values []float64, width int, rounding float64) bool {
	const sameValue = 16 // times the rounding
	for i := width - 1; i < len(values); i++ {
		if values[i-width+1]-values[i] <= sameValue*rounding && values[i]-values[len(values)-1] > rounding {
			return true
		}
	}
	return false
}
