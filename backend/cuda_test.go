//go:build cuda

package backend_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

func openGPU(t *testing.T, name string, options backend.Options) *backend.Backend {
	t.Helper()
	options.Threads = 3
	b, err := backend.Open(name, options)
	if err != nil && os.Getenv("RIDGELESS_TEST_BACKEND") == "" {
		t.Skipf("needs a GPU, or the test double of `make test-cuda`: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

// requireDouble also has the double abort if memory is left when the last backend closes.
func requireDouble(t *testing.T) {
	t.Helper()
	if !strings.Contains(backend.Devices()[1].Description, "test double") {
		t.Skip("injects faults, so it needs the test double of `make test-cuda`")
	}
	t.Setenv("CUDA_DOUBLE_CHECK_LEAKS", "1")
}

// A workload runs primitives and returns matrices that are the same on every backend.
type workload func(s *backend.Scope) []backend.Matrix

func normals(s *backend.Scope, batch, rows, cols int) backend.Matrix {
	a := s.New(backend.Float64, batch, rows, cols)
	s.FillNormal(a, backend.Stream{Seed: 1<<63 + 5, Trial: math.MaxUint32 - 1, Role: uint32(cols)}, 7, 1/math.Sqrt(float64(rows)))
	return a
}

func noneFailed(s *backend.Scope, failed []bool) {
	if k := slices.Index(failed, true); k >= 0 {
		s.Fail(fmt.Errorf("member %d failed", k))
	}
}

// solvers uses every primitive that has a batched and an unbatched route, but the SVD.
func solvers(batch, n int) workload {
	return func(s *backend.Scope) []backend.Matrix {
		a, x := normals(s, batch, n+3, n), normals(s, batch, n, 2)
		gram := s.New(backend.Float64, batch, n, n)
		s.Syrk(1, a.T(), 0, gram)
		s.Affine(gram.Diagonal(), 1, gram.Diagonal(), 1)
		s.MirrorLower(gram)
		w, v, failed := s.Eigen(gram)
		noneFailed(s, failed)
		stretched := s.Product(gram, v)
		s.Divide(stretched, stretched, w)
		s.Add(stretched, 1, stretched, -1, v)
		noneFailed(s, s.Solve(gram, x))
		noneFailed(s, s.Cholesky(gram))
		s.SolveLower(gram, x)
		q, r := s.QR(a, true)
		return []backend.Matrix{w, stretched, gram, x, s.Product(q, r), s.ReduceRows(backend.SumSquares, q.T())}
	}
}

// svd factors members of the given rank.
func svd(batch, rows, cols, rank int) workload {
	return func(s *backend.Scope) []backend.Matrix {
		a := normals(s, batch, rows, cols)
		if rank < min(rows, cols) {
			s.Fill(a.ColRange(rank, cols), 0)
		}
		_, alone, _, failed := s.SVD(a, false)
		noneFailed(s, failed)
		u, sigma, vt, failed := s.SVD(a, true)
		noneFailed(s, failed)
		s.Multiply(u, u, sigma)
		return []backend.Matrix{alone, sigma, s.Product(u, vt)}
	}
}

// by makes a GPU take a routine that it would not choose for such small members.
func (w workload) by(routine driver.Routine) workload {
	return func(s *backend.Scope) (results []backend.Matrix) {
		routed := scopeBy(s.Backend(), routine)
		defer routed.Close()
		for _, m := range w(routed) {
			results = append(results, s.Clone(m.Precision(), m))
		}
		s.Fail(routed.Err())
		return results
	}
}

func scopeBy(b *backend.Backend, routine driver.Routine) *backend.Scope {
	return b.Scope(driver.WithRouting(context.Background(), &driver.Routing{Routine: routine}))
}

func (w workload) on(t *testing.T, b *backend.Backend) (values []float64, err error) {
	s := b.Scope(t.Context())
	defer s.Close()
	for _, m := range w(s) {
		values = append(values, s.Values(m)...)
	}
	return values, s.Err()
}

func (w workload) expectCPUResults(t *testing.T, b *backend.Backend) {
	t.Helper()
	cpu, _ := backend.Open("cpu", backend.Options{})
	defer cpu.Close()
	want, cpuErr := w.on(t, cpu)
	got, err := w.on(t, b)
	if err := errors.Join(cpuErr, err); err != nil {
		t.Fatal(err)
	}
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= 1e-11) {
			t.Fatalf("value %d is %v, and %v on the CPU", i, got[i], want[i])
		}
	}
}

func TestEveryRouteAgreesWithTheCPU(t *testing.T) {
	b := openGPU(t, "cuda", backend.Options{})
	for name, w := range map[string]workload{
		"one": solvers(1, 9), "batched": solvers(9, 20), "tall QR in lanes": solvers(4, 100), "in lanes": solvers(2, 513),
		"more members than a grid holds":     solvers(70_000, 1),
		"more estimates than a buffer holds": fusedRidge(90_000, 3, 1, 1),
		"Jacobi in blocks":                   svd(5, 32, 7, 7), "many in blocks": svd(70_000, 1, 2, 1),
		"levels": svd(1, 512, 515, 512), "levels, deficient": svd(2, 313, 312, 40),
		"polar in lanes": svd(5, 20, 33, 20).by(driver.Gesvdp), "polar, perturbed": svd(1, 113, 112, 40).by(driver.Gesvdp),
	} {
		t.Run(name, func(t *testing.T) { w.expectCPUResults(t, b) })
	}
}

func TestErfAgreesWithTheCPU(t *testing.T) {
	workload(func(s *backend.Scope) []backend.Matrix {
		a := normals(s, 2, 1, 300)
		s.Erf(a, 3, a)
		return []backend.Matrix{a}
	}).expectCPUResults(t, openGPU(t, "cuda", backend.Options{}))
}

func TestLongLinesAreReducedInOrder(t *testing.T) {
	b := openGPU(t, "cuda", backend.Options{})
	workload(func(s *backend.Scope) (results []backend.Matrix) {
		for _, a := range []backend.Matrix{normals(s, 2, 3, 5001), normals(s, 2, 5001, 3).T()} {
			s.Affine(a, 0.01, a, 0)
			s.Fill(a.ColRange(4100, 4101), -1)
			s.Fill(a.ColRange(4101, 4102), 1)
			s.Fill(a.ColRange(5000, 5001), 1)
			for _, op := range []backend.Reduction{backend.Sum, backend.SumSquares, backend.Largest} {
				results = append(results, s.ReduceRows(op, a))
			}
		}
		return results
	}).expectCPUResults(t, b)
}

func TestBatchesAreCutToFit(t *testing.T) {
	const member = 70 * 70 * 8
	cholesky := workload(func(s *backend.Scope) []backend.Matrix {
		a := normals(s, 64, 70, 70)
		s.Fill(a.Diagonal(), 5)
		noneFailed(s, s.Cholesky(a))
		return []backend.Matrix{a}
	})
	cholesky.expectCPUResults(t, openGPU(t, "cuda", backend.Options{Memory: 70 * member}))
	if _, err := cholesky.on(t, openGPU(t, "cuda", backend.Options{Memory: 64*member + 100})); !errors.Is(err, backend.ErrOutOfMemory) {
		t.Errorf("with no room for one member: %v", err)
	}
}

func TestGoroutinesShareADeviceAndRepeatExactly(t *testing.T) {
	b := openGPU(t, "cuda", backend.Options{})
	var group sync.WaitGroup
	for i := range 6 {
		w := []workload{solvers(3, 10+i), svd(4, 40, 5+i, 5+i).by(driver.Gesvdp)}[i%2]
		want, err := w.on(t, b)
		if err != nil {
			t.Fatal(err)
		}
		group.Go(func() {
			for range 10 {
				if got, err := w.on(t, b); err != nil || !slices.Equal(got, want) {
					t.Errorf("workload %d changed its results (error: %v)", i, err)
				}
			}
		})
	}
	group.Wait()
}

func TestFailedAllocationsLeakNothing(t *testing.T) {
	requireDouble(t)
	for _, w := range []workload{
		solvers(1, 6), solvers(3, 6), solvers(2, 70), svd(3, 6, 5, 5), svd(3, 40, 5, 5).by(driver.GramLevels), fusedRidge(3, 9, 4, 2),
	} {
		n := 1
		for ; ; n++ {
			t.Setenv("CUDA_DOUBLE_FAIL_ALLOCATION", strconv.Itoa(n))
			b, err := backend.Open("cuda", backend.Options{Threads: 2, SkipSelfTest: true})
			if err == nil {
				_, err = w.on(t, b)
				if inUse := b.Usage().InUse; inUse != 0 {
					t.Fatalf("%d bytes leaked when allocation %d failed", inUse, n)
				}
				t.Setenv("CUDA_DOUBLE_FAIL_ALLOCATION", "")
				w.expectCPUResults(t, b)
				if err := b.Close(); err != nil {
					t.Fatal(err)
				}
			}
			if err == nil {
				break
			}
			if !errors.Is(err, backend.ErrOutOfMemory) {
				t.Fatalf("when allocation %d failed: %v", n, err)
			}
		}
		if n < 5 {
			t.Errorf("only %d allocations could be made to fail", n-1)
		}
	}
}

func TestFallbacks(t *testing.T) {
	requireDouble(t)
	for _, c := range []struct {
		fault   string
		w       workload
		notices int
	}{
		{"gesvdp", svd(3, 40, 9, 9).by(driver.Gesvdp), 0},
		{"gesvdp-status", svd(3, 40, 9, 9).by(driver.Gesvdp), 1},
		{"cuStreamCreate", svd(3, 40, 9, 9).by(driver.Gesvdp), 0},
		{"gesvd", svd(3, 40, 9, 9).by(driver.Gesvdp), 0}, // which must not be needed
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Setenv("CUDA_DOUBLE_FAIL", c.fault)
			var notices []string
			c.w.expectCPUResults(t, openGPU(t, "cuda", backend.Options{Notify: func(text string) { notices = append(notices, text) }}))
			if len(notices) != c.notices {
				t.Errorf("notices: %q", notices)
			}
		})
	}
}

func TestNoConvergenceIsReported(t *testing.T) {
	requireDouble(t)
	s := scopeBy(openGPU(t, "cuda", backend.Options{}), driver.Gesvdp)
	t.Setenv("CUDA_DOUBLE_FAIL", "gesvdp,gesvd,syev")
	defer s.Close()
	_, _, _, svdFailed := s.SVD(normals(s, 2, 4, 4), true)
	_, _, eigenFailed := s.Eigen(normals(s, 2, 4, 4))
	if s.Err() != nil || slices.Contains(svdFailed, false) || slices.Contains(eigenFailed, false) {
		t.Errorf("SVD failed: %v, Eigen failed: %v, error: %v", svdFailed, eigenFailed, s.Err())
	}
}

func TestSeveralDevices(t *testing.T) {
	requireDouble(t)
	t.Setenv("CUDA_DOUBLE_DEVICES", "3")
	first, last := openGPU(t, "cuda", backend.Options{}), openGPU(t, "cuda:2", backend.Options{})
	for _, b := range []*backend.Backend{last, first, last} {
		svd(3, 40, 9, 9).expectCPUResults(t, b)
	}
	if _, err := backend.Open("cuda:3", backend.Options{}); err == nil || !strings.Contains(err.Error(), "the last GPU is cuda:2") {
		t.Errorf("cuda:3: %v", err)
	}

	t.Setenv("CUDA_DOUBLE_FAIL", "cublasCreate")
	t.Setenv("CUDA_DOUBLE_LAST_FAULTY", "0")
	if name := openGPU(t, "auto", backend.Options{}).Info().Name; name != "cuda:1" {
		t.Errorf("auto chose %s when only cuda:0 is broken", name)
	}
	devices := backend.Devices()
	if len(devices) != 4 || devices[1].Err == nil || devices[2].Err != nil || devices[3].Name != "cuda:2" {
		t.Errorf("devices: %v", devices)
	}
}

func TestAClosedDeviceReturnsErrors(t *testing.T) {
	b := openGPU(t, "cuda", backend.Options{})
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := solvers(1, 2).on(t, b); err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("got %v", err)
	}
}
