//go:build cuda

package backend_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// eigen returns the values, V·diag(w)·Vᵀ and VᵀV of indefinite matrices.
func eigen(batch, n int) workload {
	return func(s *backend.Scope) []backend.Matrix {
		w, v, failed := s.Eigen(normals(s, batch, n, n))
		noneFailed(s, failed)
		scaled := s.Like(v)
		s.Multiply(scaled, v, w)
		return []backend.Matrix{w, s.Product(scaled, v.T()), s.Product(v.T(), v)}
	}
}

func TestSilentlyWrongDecompositionsAreRedone(t *testing.T) {
	requireDouble(t)
	for _, c := range []struct {
		fault, fallback string
		w               workload
		calls           int
	}{
		{"", "cusolverDnXgesvd", svd(50, 9, 7, 7).by(driver.Gesvdp), 0},
		{"", "cusolverDnXsyevd", eigen(50, 9), 0},
		{"gesvdp-wrong", "cusolverDnXgesvd", svd(3, 6, 9, 6).by(driver.Gesvdp), 6},
		{"gesvdp-rough", "cusolverDnXgesvd", svd(3, 40, 30, 30).by(driver.Gesvdp), 6},
		{"gesvdp-unsorted", "cusolverDnXgesvd", svd(3, 6, 9, 6).by(driver.Gesvdp), 6},
		{"gesvdp-negative", "cusolverDnXgesvd", svd(3, 6, 9, 6).by(driver.Gesvdp), 6},
		{"syev-unsorted", "cusolverDnXgesvd", eigen(3, 9), 3},
		{"", "cusolverDnXgesvd", svd(3, 80, 70, 30).by(driver.GramLevels), 0},
		{"syev-wrong", "cusolverDnXgesvd", svd(2, 80, 70, 70).by(driver.GramLevels), 4},
		{"gesvdp-silent", "cusolverDnXgesvd", svd(2, 80, 70, 30).by(driver.Gesvdp), 4},
		{"syevBatched-wrong", "cusolverDnXsyevd", eigen(3, 9), 3},
		{"syev-wrong", "cusolverDnXgesvd", eigen(3, 9), 3},
		{"syev-wrong", "cusolverDnXgesvd", eigen(1, 60), 1},
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Setenv("CUDA_DOUBLE_FAIL", c.fault)
			b := openGPU(t, "cuda", backend.Options{})
			counts := countCalls(t)
			c.w.expectCPUResults(t, b)
			if calls := counts()[c.fallback]; calls != c.calls {
				t.Errorf("%d calls of %s, not %d", calls, c.fallback, c.calls)
			}
		})
	}
}

func TestAWrongLastResortIsAFailure(t *testing.T) {
	requireDouble(t)
	s := scopeBy(openGPU(t, "cuda", backend.Options{}), driver.Gesvdp)
	defer s.Close()
	t.Setenv("CUDA_DOUBLE_FAIL", "gesvdp-wrong,gesvd-wrong,syev-wrong")
	_, _, _, withVectors := s.SVD(normals(s, 2, 5, 4), true)
	_, _, _, alone := s.SVD(normals(s, 2, 5, 4), false)
	_, _, symmetric := s.Eigen(normals(s, 2, 4, 4))
	if failed := slices.Concat(withVectors, alone, symmetric); s.Err() != nil || slices.Contains(failed, false) {
		t.Errorf("failed: %v, error: %v", failed, s.Err())
	}
}

func TestSelfTest(t *testing.T) {
	requireDouble(t)
	for fault, want := range map[string]string{
		"potrf-wrong": "a Cholesky factor came out as", "gemm-wrong": "self-test failed",
		"syrk-wrong":  "A·Aᵀ came out as",
		"syev":        "an eigendecomposition failed",
		"small_solve": "self-test failed", "small_svd": "self-test failed", "small_qr": "self-test failed", "small_ridge": "a fused solve came out as",
		"tiny_ridge": "a tiny fused solve came out as",
	} {
		t.Run(fault, func(t *testing.T) {
			t.Setenv("CUDA_DOUBLE_FAIL", fault)
			if _, err := backend.Open("cuda", backend.Options{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("cuda: got %v, want %q", err, want)
			}
			var notices []string
			b := openGPU(t, "auto", backend.Options{Notify: func(text string) { notices = append(notices, text) }})
			if !b.SharesHostMemory() || len(notices) != 1 || !strings.Contains(notices[0], want) {
				t.Errorf("auto chose %s, with notices %q", b.Info().Name, notices)
			}
		})
	}
}

func TestSelfTestCoversTheKernelsOfFastFloat64(t *testing.T) {
	requireDouble(t)
	t.Setenv("CUDA_DOUBLE_FLOAT64_RATIO", "2")
	for _, kernel := range []string{"small_cholesky", "small_power"} {
		t.Setenv("CUDA_DOUBLE_FAIL", kernel)
		if _, err := backend.Open("cuda", backend.Options{}); err == nil || !strings.Contains(err.Error(), "self-test failed") {
			t.Errorf("without %s: %v", kernel, err)
		}
	}
}

func TestSelfTestLeavesNoTrace(t *testing.T) {
	b := openGPU(t, "cuda", backend.Options{Memory: 1000})
	if usage := b.Usage(); usage != (backend.Usage{Limit: 1000}) {
		t.Errorf("got %+v", usage)
	}
}

func TestFastFloat64TakesFloat32Eigenproblems(t *testing.T) {
	requireDouble(t)
	t.Setenv("CUDA_DOUBLE_FLOAT64_RATIO", "2")
	b := openGPU(t, "cuda", backend.Options{})
	s := scopeOn(t, b)
	a := s.Clone(backend.Float32, normals(s, 1, 40, 40))
	narrow, _, _ := s.Eigen(a)
	wide, _, _ := s.Eigen(s.Clone(backend.Float64, a))
	if !b.FavoursFloat64() || !slices.Equal(s.Values(narrow), s.Values(s.Clone(backend.Float32, wide))) {
		t.Errorf("the values are not those of float64, rounded (error: %v)", s.Err())
	}
}
