package resident

import "github.com/ridgeless/ridgeless/backend"

// A step on TᵀT reads a large T twice if that lies by columns, but one on T·Tᵀ reads it once. Both have
// the same leading values, and the vectors U of the second give those of the first, as TᵀU.

// runAcross iterates on T·Tᵀ. It returns nil once forming a Gram matrix would pay, since TᵀT is the smaller one.
func (l lanczos) runAcross(parent *backend.Scope, vectors backend.Matrix) (values []float64, tooSlow bool) {
	s := parent.Nested()
	defer s.Close()
	l.across, l.tall = true, l.tall.T()
	u := s.New(vectors.Precision(), 1, l.m, l.k)
	values = l.run(s, u)
	if values == nil {
		return nil, l.tooSlow
	}
	s.TakeRoundTrip(l.tall, backend.RoundTrip{Alpha: 1, X: u, Z: vectors})
	q, _ := s.QR(vectors, true)
	s.Copy(vectors, q)
	return values, false
}
