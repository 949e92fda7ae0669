package resident

import (
	"fmt"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// TruncatedSVD returns the k leading triplets of [ThinSVD]: U is m×k, sigma 1×k
// and Vᵀ k×n. When k is small they come from an iteration, and each is checked:
// |A·v − σ·u| and |Aᵀu − σ·v| are below ε^0.6·σ, or at rounding level beside σ₁.
// The reports cover these k singular values only. The route SVD truncates a full decomposition.
func TruncatedSVD(s *backend.Scope, a backend.Matrix, k int, o Options) (u, sigma, vt backend.Matrix, reports []Report) {
	s.Fail(o.Validate())
	n := min(a.Rows(), a.Cols())
	if k < 1 || k > n {
		s.Fail(fmt.Errorf("cannot take %d singular values of a %d×%d matrix: use a rank from 1 to %d", k, a.Rows(), a.Cols(), n))
	}
	t := s.Nested()
	defer t.Close()
	// Forming TᵀT costs m·n² flops. Applying T and Tᵀ instead costs 4·m·n a vector, at a lower rate.
	iterate, wantGram := o.Route != SVD && 4*k <= n && n >= 128, n < 8*krylovSize(k)
	d := decomposition{system: newSystem(t, a, 0, iterate && wantGram)}
	u, sigma, vt = d.allocate(s, k, true)
	for _, only := range d.members {
		if iterate {
			d.where(t, func(m *member) bool { return m == only }, decomposition.byIteration)
		}
	}
	t.Free(d.gram)
	d.gram = backend.Matrix{}
	d.where(t, everyMember, func(d decomposition, t *backend.Scope) {
		left, sigma, rightT, reports := ThinSVD(t, d.tall, true, o)
		d.store(t, left, sigma, rightT.T())
		for i, m := range d.members {
			m.Report = reports[i]
		}
	})
	s.FixSigns(u, vt.T())
	return u, sigma, vt, d.conclude(s, o, u, sigma, vt)
}

// byIteration finds one member's right vectors as eigenvectors of TᵀT, and
// polishes them on T itself. Squaring loses the singular values below √ε·σ₁; those
// are recovered by subspace iteration, which is quick just when the spectrum is steep.
func (d decomposition) byIteration(s *backend.Scope) {
	const mostSweeps, spare = 8, 2 * lanczosBlock
	precision, n, k := d.tall.Precision(), d.tall.Cols(), d.sigma.Cols()
	basis := s.New(precision, 1, n, k+spare)
	s.FillNormal(basis, probeStream, 0, 1)
	if !d.topRightVectors(s, basis.ColRange(0, k)) {
		return
	}
	previous := math.Inf(1)
	for sweep := range mostSweeps {
		excess := d.rayleighRitz(s, basis, sweep > 0)
		if excess <= 1 {
			d.members[0].accept(SVD, k)
			return
		}
		if sweep > 1 && !(excess < previous/4) {
			return
		}
		previous = excess
	}
}

func (d decomposition) topRightVectors(parent *backend.Scope, dst backend.Matrix) (ok bool) {
	s := parent.Nested()
	defer s.Close()
	if !present(d.gram) {
		scale := slices.Max(rowValues(s, backend.SumSquares, d.tall.T()))
		image := s.New(dst.Precision(), 1, d.tall.Rows(), lanczosBlock)
		return scale > 0 && lanczos(s, dst, func(dst, x backend.Matrix) {
			s.Gemm(1, d.tall, x, 0, image)
			s.Gemm(1/scale, d.tall.T(), image, 0, dst)
		}) != nil
	}
	s.MirrorLower(d.gram)
	_, vectors := TopEigen(s, d.gram, dst.Cols())
	s.Copy(dst, vectors)
	return true
}

// rayleighRitz stores the best triplets whose right vectors lie in the span of
// basis: all of it if widened, and otherwise its first k columns, which are
// orthonormal. It replaces those columns by Tᵀ·U, and returns the largest ratio of
// a residual to its tolerance.
func (d decomposition) rayleighRitz(parent *backend.Scope, basis backend.Matrix, widened bool) float64 {
	s := parent.Nested()
	defer s.Close()
	k := d.sigma.Cols()
	if !widened {
		basis = basis.ColRange(0, k)
	}
	v := basis
	if widened {
		v, _ = s.QR(basis, true)
	}
	left, sigma, rotation, reports := ThinSVD(s, s.Product(d.tall, v), true, Options{})
	d.store(s, left, sigma, s.Product(v, rotation.T()))
	s.Gemm(1, d.tall.T(), left, 0, basis)
	residual := s.Like(d.right)
	s.Multiply(residual, d.right, d.sigma)
	s.Add(residual, 1, residual, -1, basis.ColRange(0, k))
	if reports[0].Err != nil {
		return math.Inf(1)
	}
	eps, values, excess := basis.Precision().Epsilon(), s.Values(d.sigma), 0.0
	rounding := 4 * math.Sqrt(float64(basis.Rows())) * eps * values[0]
	for j, square := range rowValues(s, backend.SumSquares, residual.T()) {
		if square != 0 {
			excess = max(excess, math.Sqrt(square)/max(rounding, math.Pow(eps, 0.6)*values[j]))
		}
	}
	return excess
}
