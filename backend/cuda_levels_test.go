//go:build cuda

package backend_test

import (
	"math"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// withSpectra returns square members whose singular values are sigma(member, j).
func withSpectra(s *backend.Scope, batch, n int, sigma func(k, j int) float64) (a backend.Matrix, values []float64) {
	for at := range batch * n {
		values = append(values, sigma(at/n, at%n))
	}
	u, _ := s.QR(normals(s, batch, n, n), true)
	v, _ := s.QR(normals(s, batch, n+1, n+1).Block(1, 1, n, n), true)
	s.Multiply(u, u, s.FromValues(backend.Float64, batch, 1, n, values))
	return s.Product(u, v.T()), values
}

func TestLevelsNeedNoFallback(t *testing.T) {
	const batch, n = 12, 60
	b := openGPU(t, "cuda", backend.Options{})
	for name, sigma := range map[string]func(k, j int) float64{
		"graded":         func(k, j int) float64 { return math.Pow(10, -float64(2*k*j)/n) },
		"unequal ranks":  func(k, j int) float64 { return math.Copysign(0.5, float64(5*k-j)) + 0.5 },
		"two plateaus":   func(k, j int) float64 { return math.Pow(3.9, -float64(k*min(j, 1))) },
		"plateau, noise": func(k, j int) float64 { return max(1-float64(j/7), math.Pow(10, -float64(5+k))) },
	} {
		routing := &driver.Routing{Routine: driver.GramLevels, NoFallback: true}
		s := b.Scope(driver.WithRouting(t.Context(), routing))
		a, want := withSpectra(s, batch, n, sigma)
		u, values, vt, failed := s.SVD(a, true)
		noneFailed(s, failed)
		for at, got := range s.Values(values) {
			if !(math.Abs(got-want[at]) <= 40*backend.Float64.Epsilon()) {
				t.Fatalf("%s: value %d of member %d is %v, not %v", name, at%n, at/n, got, want[at])
			}
		}
		skew := s.Product(u.T(), u)
		s.Affine(skew.Diagonal(), 1, skew.Diagonal(), -1)
		s.Multiply(u, u, values)
		s.Gemm(-1, u, vt, 1, a)
		for _, worst := range append(s.Reduce(backend.Largest, a), s.Reduce(backend.Largest, skew)...) {
			if !(math.Abs(worst) <= 40*backend.Float64.Epsilon()) {
				t.Errorf("%s: a residual has an entry of %v", name, worst)
			}
		}
		if s.Err() != nil || routing.Taken != driver.GramLevels {
			t.Errorf("%s: by %s, with the error %v", name, routing.Taken, s.Err())
		}
		s.Close()
	}
}

func TestAlikeSpectraShareAFewLevels(t *testing.T) {
	requireDouble(t)
	s := scopeBy(openGPU(t, "cuda", backend.Options{}), driver.GramLevels)
	defer s.Close()
	a, _ := withSpectra(s, 9, 80, func(_, j int) float64 { return math.Pow(0.6, float64(j)) })
	counts := countCalls(t)
	_, _, _, failed := s.SVD(a, true)
	noneFailed(s, failed)
	if got := counts(); s.Err() != nil || got["cusolverDnXsyevBatched"] != 5 || got["cusolverDnXsyevd"] != 0 {
		t.Errorf("the calls were %v, and the error %v", got, s.Err())
	}
}
